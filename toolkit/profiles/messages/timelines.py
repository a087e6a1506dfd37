"""Writing a run's timelines for xprof and Perfetto."""

import json
from typing import Any

from tensorsmith.profiles.messages.saved import counter_indices, whole
from tensorsmith.profiles.model import Op, Profile, Scope, Span
from tensorsmith.profiles.showing.op_table import dropped_notes, shapes_of
from tensorsmith.schemas import XEvent, XEventMetadata, XLine, XPlane, XSpace, XStat, XStatMetadata

_HOST = "/host:CPU"


def _stats(owner: Op | Scope, index: int, profile: Profile) -> dict[str, Any]:
    """The stats of an op's events, with the mean costs of a call. `hlo_op` marks it as an op."""
    if isinstance(owner, Scope):
        return {}
    costs = {"flops": owner.flops, "bytes_accessed": owner.nbytes}
    if owner.pool_nanoseconds:
        costs["pool_nanoseconds"] = owner.pool_nanoseconds
    return {
        "hlo_op": f"{owner.name}.{index}",
        "hlo_module": owner.group,
        "shapes": shapes_of(owner, profile),
        **{key: whole(max(0, cost) / max(1, owner.calls)) for key, cost in costs.items()},
    }


def _outer_first(spans: list[Span]) -> list[Span]:
    return sorted(spans, key=lambda span: (span.start, -span.length))


def xspace_of(profile: Profile) -> XSpace:
    plane, stat_ids, indices = XPlane(name=_HOST), dict[str, int](), counter_indices(profile)
    for owner, index in indices.items():
        plane.event_metadata[index + 1] = metadata = XEventMetadata(index + 1, owner.name)
        for key, value in _stats(owner, index, profile).items():
            kind = "str_value" if isinstance(value, str) else "uint64_value"
            metadata.stats.append(
                XStat(stat_ids.setdefault(key, len(stat_ids) + 1), **{kind: value})
            )
    plane.stat_metadata = {number: XStatMetadata(number, key) for key, number in stat_ids.items()}
    for number, (thread, spans) in enumerate(profile.timelines, 1):
        events = [
            XEvent(indices[owner] + 1, 1000 * start, duration_ps=1000 * length)
            for owner, start, length in _outer_first(spans)
        ]
        plane.lines.append(XLine(number, thread, events=events, display_id=number))
    return XSpace([plane], warnings=dropped_notes(profile))


def chrome_trace_of(profile: Profile) -> str:
    stats = {owner: _stats(owner, k, profile) for owner, k in counter_indices(profile).items()}
    events: list[dict[str, Any]] = []
    for number, (thread, spans) in enumerate(profile.timelines, 1):
        place = {"pid": 1, "tid": number}
        events.append({"ph": "M", "name": "thread_name", **place, "args": {"name": thread}})
        for owner, start, length in _outer_first(spans):
            times = {"ts": start / 1e3, "dur": length / 1e3}
            events.append({"ph": "X", "name": owner.name, **place, **times, "args": stats[owner]})
    notes = {"warnings": dropped_notes(profile)}
    return json.dumps({"traceEvents": events, "displayTimeUnit": "ns", "otherData": notes}) + "\n"
