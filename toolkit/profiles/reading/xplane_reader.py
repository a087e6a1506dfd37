"""Reading the events and the modules of an `.xplane.pb`.

It walks the messages of Google's runtime, since a dataclass for each event and stat would cost more
than all the rest.
"""

import re
from collections.abc import Iterable
from typing import Any

from tensorsmith.profiles.model import finite
from tensorsmith.profiles.reading.spans import STATS, Line, Trace, program_id
from tensorsmith.schemas import DecodeError, runtime

_MODULE_NAME = re.compile(r"(.*?)(?:\((-?[0-9]+)\))?", re.DOTALL)
# On a CPU, an op's event and the marker of its completion have one number in these two stats.
_PRODUCER, _CONSUMER, _MARKER = "_p", "_c", "end: "


class _Plane:
    def __init__(self, plane: Any, trace: Trace) -> None:
        self._plane, self._trace = plane, trace
        self._names = {key: each.name for key, each in plane.stat_metadata.items()}
        self._labels: dict[tuple[Any, ...], int] = {}

    def _stats(self, stats: Iterable[Any]) -> dict[str, Any]:
        def value(stat: Any) -> Any:
            if (kind := stat.WhichOneof("value")) == "ref_value":
                return self._names.get(stat.ref_value, "")
            return kind and getattr(stat, kind)

        return {self._names.get(stat.metadata_id, ""): value(stat) for stat in stats}

    def read_facts(self) -> None:
        trace, stats = self._trace, self._stats(self._plane.stats)
        limits = (
            stats.get("peak_hbm_bw_gigabytes_per_second"),
            stats.get("peak_teraflops_per_second"),
        )
        bandwidth, peak = (finite(each) if isinstance(each, int | float) else 0 for each in limits)
        trace.bandwidth = max(trace.bandwidth, 1e9 * bandwidth)
        trace.peak_flops = max(trace.peak_flops, 1e12 * peak)
        if "Hlo Proto" not in self._names.values():
            return
        for key, metadata in self._plane.event_metadata.items():
            stats = self._stats(metadata.stats)
            if isinstance(proto := stats.get("Hlo Proto"), bytes):
                named = _MODULE_NAME.fullmatch(metadata.name)
                assert named is not None
                # Writers have put the id in each of these places.
                ids = map(program_id, (stats.get("program_id"), named[2], key))
                trace.modules[next(each for each in ids if each is not None)] = named[1], proto

    def _label(self, event: Any) -> int:
        known = self._plane.event_metadata
        if event.metadata_id not in known:
            return self._trace.new_label(f"event {event.metadata_id}", self._stats(event.stats))
        metadata = known[event.metadata_id]
        # On a TPU the name is the whole instruction.
        whole = {"long_name": metadata.name} if metadata.name.startswith("%") else {}
        name = metadata.display_name or metadata.name or f"event {event.metadata_id}"
        return self._trace.new_label(
            name, whole | self._stats(metadata.stats) | self._stats(event.stats)
        )

    def read_lines(self, origin: int) -> None:
        trace, labels = self._trace, self._labels
        wanted = {key for key, name in self._names.items() if name in STATS}
        linking = {key: name for key, name in self._names.items() if name in (_PRODUCER, _CONSUMER)}
        of_run = {key for key, name in self._names.items() if name in ("run_id", "device_ordinal")}
        for source in self._plane.lines:
            line = Line(self._plane.name, source.name or source.display_name)
            trace.lines.append(line)
            base = source.timestamp_ns - origin
            for event in source.events:
                parts, run, role, link = [event.metadata_id], list[int](), None, 0
                for stat in event.stats:
                    if (kind := stat.metadata_id) in wanted:
                        parts.append(stat.SerializeToString())
                    elif kind in of_run:
                        run.append(stat.int64_value or stat.uint64_value)
                    elif kind in linking:
                        role, link = linking[kind], stat.int64_value or stat.uint64_value
                key = tuple(parts)
                if (label := labels.get(key)) is None:
                    label = labels[key] = self._label(event)
                start, length = base + event.offset_ps / 1e3, max(0, event.duration_ps) / 1e3
                if (count := event.num_occurrences) > 0:
                    line.sums.append((label, length, count))
                    continue
                if role == _PRODUCER and trace.labels[label].hlo_op:
                    line.links[len(line.labels)] = link
                elif role == _CONSUMER and trace.labels[label].name.startswith(_MARKER):
                    trace.markers[link] = line, start
                line.add(label, start, length)
                line.runs.append(hash(tuple(run)) if run else 0)


def read_xplane(data: bytes) -> Trace | None:
    """None if the bytes are some other message, or none."""
    try:
        space = runtime.parse("XSpace", data)
    except DecodeError:
        return None
    if not any(
        plane.name.startswith("/")
        or (plane.event_metadata and any(line.events for line in plane.lines))
        for plane in space.planes
    ):
        return None
    trace = Trace(notes=[*space.errors, *space.warnings])
    origin = min((line.timestamp_ns for plane in space.planes for line in plane.lines), default=0)
    for plane in space.planes:
        reader = _Plane(plane, trace)
        reader.read_facts()
        reader.read_lines(origin)
    return trace
