"""Writing a run's timelines for xprof and Perfetto."""

import json
from collections.abc import Iterator
from typing import Any

from tensorsmith.profiling.trace.ops import recorded_ops
from tensorsmith.schemas import XEvent, XEventMetadata, XLine, XPlane, XSpace, XStat, XStatMetadata
from tensorsmith.schemas.generated import Recording, SavedProfile

_HOST = "/host:CPU"
# The stat by which JAX tells ops from other events.
_OP_STAT = "hlo_op"


def _labels(saved: SavedProfile) -> dict[int, tuple[str, dict[str, Any]]]:
    """For the place of each counter, an event's name and its stats. Costs are a call's mean."""
    assert saved.printer_data is not None
    labels = {
        info.profile_index: (info.name, dict[str, Any]())
        for info in saved.printer_data.computation_infos
    }
    for op, info, _ in recorded_ops(saved):
        costs = {"flops": op.flops, "bytes_accessed": op.nbytes}
        stats = {
            _OP_STAT: f"{op.name}.{info.profile_index}",
            "hlo_module": op.group,
            "shapes": op.shapes,
        }
        labels[info.profile_index] = (
            op.name,
            stats | {key: round(cost / max(1, op.calls)) for key, cost in costs.items()},
        )
    return labels


def _spans(recording: Recording) -> Iterator[tuple[int, str, list[tuple[int, int, int]]]]:
    """Each thread's number, name and spans, with an outer span before those inside it."""
    for number, line in enumerate(recording.timelines, 1):
        spans = zip(line.profile_indices, line.starts, line.durations, strict=True)
        yield number, line.name, sorted(spans, key=lambda span: (span[1], -span[2]))


def dropped_note(recording: Recording) -> list[str]:
    count = recording.dropped_spans
    return [f"The timeline leaves out the last {count:,} calls and scopes."] * (count > 0)


def xspace_of(saved: SavedProfile) -> XSpace:
    assert saved.recording is not None
    plane, stat_ids = XPlane(name=_HOST), dict[str, int]()
    for index, (name, stats) in _labels(saved).items():
        plane.event_metadata[index + 1] = metadata = XEventMetadata(index + 1, name)
        for key, value in stats.items():
            kind = "str_value" if isinstance(value, str) else "uint64_value"
            metadata.stats.append(
                XStat(stat_ids.setdefault(key, len(stat_ids) + 1), **{kind: value})
            )
    plane.stat_metadata = {number: XStatMetadata(number, key) for key, number in stat_ids.items()}
    for number, name, spans in _spans(saved.recording):
        events = [
            XEvent(index + 1, 1000 * start, duration_ps=1000 * length)
            for index, start, length in spans
        ]
        plane.lines.append(XLine(number, name, events=events, display_id=number))
    return XSpace([plane], warnings=dropped_note(saved.recording))


def chrome_trace_of(saved: SavedProfile) -> str:
    assert saved.recording is not None
    labels, events = _labels(saved), list[dict[str, Any]]()
    for number, thread, spans in _spans(saved.recording):
        place = {"pid": 1, "tid": number}
        events.append({"ph": "M", "name": "thread_name", **place, "args": {"name": thread}})
        for index, start, length in spans:
            name, stats = labels[index]
            events.append(
                {
                    "ph": "X",
                    "name": name,
                    **place,
                    "ts": start / 1e3,
                    "dur": length / 1e3,
                    "args": stats,
                }
            )
    notes = {"warnings": dropped_note(saved.recording)}
    return json.dumps({"traceEvents": events, "displayTimeUnit": "ns", "otherData": notes}) + "\n"
