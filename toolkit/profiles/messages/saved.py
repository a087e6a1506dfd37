"""A run as the `.pb` file that holds it whole, and back."""

import functools
import re

import numpy as np

from tensorsmith.core.events import UNKNOWN
from tensorsmith.hlo.graph import Place
from tensorsmith.layout.layout import Layout
from tensorsmith.profiles.messages.xla_text import check_counters
from tensorsmith.profiles.model import Host, Op, Profile, Scope, Span, Timeline, finite
from tensorsmith.profiles.program import OtherCost, Program
from tensorsmith.schemas import (
    DecodeError,
    HloComputationInfo,
    HloInstructionInfo,
    HloProfilePrinterData,
)
from tensorsmith.schemas import generated as messages
from tensorsmith.schemas.generated import RecordedOp, Recording, SavedProfile, TracedOp

# The extra metric that marks a file as ours. Any change that an older release would misread needs a
# new version. In version 1, a counter leaves out its op's time in XLA's pool.
VERSION_METRIC, VERSION = "tensorsmith_format_version", 2
_MOST_INT64, _MOST_FLOAT32 = 2**63 - 1, 1e38

_parsed_layout = functools.lru_cache(maxsize=1024)(Layout.parse)


def whole(figure: float) -> int:
    return min(round(figure), _MOST_INT64)


def _float32(figure: float) -> float:
    return float(np.float32(min(figure, _MOST_FLOAT32)))


def instruction_of(op: Op, index: int) -> HloInstructionInfo:
    """An op as XLA's message. One of our own calls is written as a custom call."""
    name = re.sub(r"[^\w.]+", "_", op.name)
    head = f"%{name}.{index} = {op.result or 'opaque[] /*various*/'} custom-call"
    named = ", ".join(f"{operand} %operand.{k}" for k, operand in enumerate(op.operands))
    return HloInstructionInfo(
        long_name=op.long_text or f'{head}({named}), custom_call_target="{op.name}"',
        short_name=op.short_text or f"{head}({', '.join(op.operands)})",
        category=op.category,
        flop_count=_float32(op.flops),
        transcendental_count=_float32(op.transcendentals),
        optimal_seconds=_float32(op.best_seconds),
        profile_index=index,
        bytes_accessed=whole(op.nbytes),
    )


def _details_of(op: Op, index: int, is_traced: bool) -> RecordedOp:
    details = RecordedOp(
        index,
        op.name,
        whole(op.calls),
        float(op.flops),
        [*op.operands],
        op.result,
        op.layout,
    )
    if not is_traced:
        details.source_file, details.source_line = op.place
        return details
    details.traced = TracedOp(
        opcode=op.opcode,
        op_name=op.op_name,
        source_file=op.place.file,
        source_line=op.place.line,
        program_id=op.program_id,
        pool_nanoseconds=whole(op.pool_nanoseconds),
        padding_bytes=UNKNOWN if op.padding is None else op.padding,
        description=op.description,
        nearby_source=op.nearby,
    )
    return details


def counter_indices(profile: Profile) -> dict[Op | Scope, int]:
    owners: list[Op | Scope] = []
    for scope in profile.scopes:
        owners += scope, *scope.ops
    return {owner: index for index, owner in enumerate(owners)}


def counters_of(profile: Profile) -> list[int]:
    """The nanoseconds of each op and scope, and last the earliest format version that fits."""
    inclusive = {each.scope: each.total.nanoseconds for each in profile.root.descendants()[1:]}
    counters: list[float] = []
    for scope in profile.scopes:
        own = [op.nanoseconds for op in scope.ops]
        counters += inclusive.get(scope, sum(own)) if profile.is_traced else scope.passed, *own
    has_pool = any(op.pool_nanoseconds for op in profile.ops)
    return [*map(whole, counters), VERSION if has_pool else 1]


def printer_data_of(profile: Profile) -> HloProfilePrinterData:
    indices = counter_indices(profile)
    computations = [
        HloComputationInfo(
            scope.name, indices[scope], [instruction_of(op, indices[op]) for op in scope.ops]
        )
        for scope in profile.scopes
    ]
    count = len(indices)
    return HloProfilePrinterData(computations, count + 1, {VERSION_METRIC: count}, profile.entry)


def saved_of(profile: Profile) -> SavedProfile:
    indices = counter_indices(profile)
    recording = Recording(*profile.host, start_ns=profile.start_ns)
    recording.ops = [_details_of(op, indices[op], profile.is_traced) for op in profile.ops]
    recording.dropped_spans = profile.dropped_spans
    for thread, spans in profile.timelines:
        timeline = messages.Timeline(thread, [indices[span.owner] for span in spans])
        timeline.starts = [span.start for span in spans]
        timeline.durations = [span.length for span in spans]
        recording.timelines.append(timeline)
    if profile.is_traced:
        recording.trace = messages.TraceFacts(profile.device_type, profile.notes)
    else:
        recording.notes = profile.notes
    if program := profile.program:
        costs = [messages.OtherCost(*cost) for cost in program.costs]
        recording.program = messages.ProgramTimes(*program[:3], costs, program.findings)
    return SavedProfile(printer_data_of(profile), counters_of(profile), recording)


def _cost(figure: float) -> float:
    return finite(figure) if figure >= 0 else UNKNOWN


def _op_in(info: HloInstructionInfo, details: RecordedOp, scope: str, counter: int) -> Op:
    for shape in filter(None, (*details.operands, details.result)):
        try:
            _parsed_layout(shape)
        except ValueError as error:
            raise DecodeError(f"the profile has a damaged shape: {error}") from None
    op = Op(
        name=details.function,
        group=scope,
        calls=max(0, details.calls),
        nanoseconds=max(0, counter),
        flops=_cost(details.flops),
        transcendentals=_cost(info.transcendental_count),
        nbytes=_cost(info.bytes_accessed),
        best_seconds=_cost(info.optimal_seconds),
        operands=details.operands,
        result=details.result,
        layout=details.layout,
        place=Place(details.source_file, details.source_line),
        category=info.category,
        long_text=info.long_name,
        short_text=info.short_name,
    )
    if traced := details.traced:
        op.opcode, op.op_name, op.program_id = traced.opcode, traced.op_name, traced.program_id
        op.place, op.nearby = Place(traced.source_file, traced.source_line), traced.nearby_source
        op.pool_nanoseconds, op.description = max(0, traced.pool_nanoseconds), traced.description
        op.padding = traced.padding_bytes if traced.padding_bytes >= 0 else None
    return op


def _without_ops(recording: Recording, entry: str) -> Profile:
    limits = finite(recording.bandwidth), finite(recording.peak_flops)
    profile = Profile(
        entry=entry,
        host=Host(recording.processor, recording.threads, *limits),
        start_ns=recording.start_ns,
        dropped_spans=recording.dropped_spans,
        notes=recording.notes,
    )
    if (trace := recording.trace) is not None:
        profile.is_traced, profile.device_type, profile.notes = True, trace.device_type, trace.notes
    if (times := recording.program) is not None:
        seconds = map(finite, (times.passed_seconds, times.busy_seconds, times.served_seconds))
        costs = [OtherCost(c.function, finite(c.seconds), c.source, c.code) for c in times.costs]
        profile.program = Program._make([*seconds, costs, times.findings])
    return profile


def is_ours(saved: SavedProfile) -> bool:
    return saved.printer_data is not None and VERSION_METRIC in saved.printer_data.extra_metrics


def profile_in(saved: SavedProfile) -> Profile:
    """The profile in a file that `is_ours`."""
    data, counters, recording = saved.printer_data, saved.profile_counters, saved.recording
    assert data is not None
    check_counters(data, counters)
    if not 1 <= (version := counters[data.extra_metrics[VERSION_METRIC]]) <= VERSION:
        raise ValueError(
            f"the profile's format version is {version}, but this release reads 1 to {VERSION}: "
            "upgrade tensorsmith"
        )
    if recording is None:
        raise DecodeError("the profile is cut short")
    profile, owners = _without_ops(recording, data.entry_computation), dict[int, Op | Scope]()
    details = {each.profile_index: each for each in recording.ops}
    disagreement = DecodeError("the profile is damaged: its parts do not agree")
    for computation in data.computation_infos:
        scope = owners[computation.profile_index] = Scope(computation.name)
        scope.passed = 0 if profile.is_traced else max(0, counters[computation.profile_index])
        profile.scopes.append(scope)
        for info in computation.instruction_infos:
            if (index := info.profile_index) not in details:
                raise disagreement
            op = owners[index] = _op_in(info, details.pop(index), scope.name, counters[index])
            if version == 1:
                op.nanoseconds += op.pool_nanoseconds
            scope.ops.append(op)
    if details:
        raise disagreement
    for line in recording.timelines:
        try:
            columns = zip(line.profile_indices, line.starts, line.durations, strict=True)
            spans = [Span(owners[index], start, length) for index, start, length in columns]
        except (KeyError, ValueError):
            raise disagreement from None
        profile.timelines.append(Timeline(line.name, spans))
    return profile
