"""The ops of traces, joined to their instructions, in the messages of a recorded run."""

import bisect
import contextlib
import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from tensorsmith.layout.hlo import instruction_info
from tensorsmith.layout.hlo_costs import Cost
from tensorsmith.layout.hlo_opcodes import CONTROL_FLOW
from tensorsmith.profiling.trace.ledger import MAX_SPANS, VERSION, VERSION_METRIC
from tensorsmith.profiling.trace.op_times import (
    OpLine,
    Times,
    op_lines,
    runs_by_label,
    times_by_label,
)
from tensorsmith.profiling.trace.programs import Joined, Program, Programs
from tensorsmith.profiling.trace.spans import Label, Trace
from tensorsmith.schemas import HloComputationInfo, HloInstructionInfo, HloProfilePrinterData
from tensorsmith.schemas.generated import (
    RecordedOp,
    Recording,
    SavedProfile,
    Timeline,
    TracedOp,
    TraceFacts,
)

# An int64 holds a count, and an exported timeline's picoseconds.
_MOST, _LATEST = 2**63 - 1, 2**53
_NO_MODULE = (
    "Some ops are in no module that the trace holds, so their flops and source lines are unknown. "
    "JAX puts its modules in the .xplane.pb, but not in the .json.gz."
)


def _whole(figure: float, most: int = _MOST) -> int:
    return min(max(0, round(figure)), most)


class _Key(NamedTuple):
    group: str
    program: int | None
    path: tuple[str, ...]
    name: str
    description: str = ""


@dataclass(eq=False)
class _Row:
    label: Label
    joined: Joined | None
    times: Times = field(default_factory=Times)
    # By the names of its events. A GPU can launch several kernels for one call.
    launches: Counter[str] = field(default_factory=Counter)
    # As the trace itself states them.
    flops: float = 0
    nbytes: float = 0
    index: int = 0

    def add(self, label: Label, times: Times) -> None:
        self.launches[label.name] += times.calls
        self.times.own += times.own
        self.times.in_pool += times.in_pool
        self.flops += times.calls * label.flops
        self.nbytes += times.calls * label.nbytes

    def messages(self, key: _Key) -> tuple[HloInstructionInfo, RecordedOp]:
        label, calls = self.label, _whole(min(self.launches.values()))
        traced = TracedOp(op_name=label.op_name, source_file=label.source, padding_bytes=-1)
        traced.program_id, traced.pool_nanoseconds = key.program or 0, _whole(self.times.in_pool)
        more = RecordedOp(self.index, key.name, calls, -1.0, traced=traced)
        if self.joined is None:
            traced.description = key.description
            info = HloInstructionInfo(
                key.name, key.name, label.category, -1, -1, -1, self.index, -1
            )
        else:
            cost = self.joined.cost.times(calls)
            info = instruction_info(self.joined.instruction, cost, self.index)
            _describe(self.joined, more, traced)
        # A TPU knows the cost of a kernel of the user's own, which no module tells.
        if info.flop_count < 0 < self.flops:
            info.flop_count = min(self.flops, 1e38)
        if info.bytes_accessed < 0 < self.nbytes:
            info.bytes_accessed = _whole(self.nbytes)
        more.flops = info.flop_count
        return info, more


def _describe(joined: Joined, more: RecordedOp, traced: TracedOp) -> None:
    instruction = joined.instruction
    traced.opcode, traced.op_name = instruction.opcode, joined.op_name or traced.op_name
    if joined.place.file:
        traced.source_file, traced.source_line = joined.place
    elif not traced.source_file:
        traced.nearby_source = str(joined.nearby)
    more.result, padding = str(instruction.shape), instruction.shape.padding_bytes
    if instruction.opcode not in CONTROL_FLOW and padding is not None:
        traced.padding_bytes = padding
    if joined.cost == Cost() and instruction.callees:
        traced.pool_nanoseconds = 0  # it waited for the ops inside it, which have that time
    arrays = [shape for shape in instruction.operands if not shape.elements]
    more.operands = list(map(str, arrays))
    with contextlib.suppress(IndexError, ValueError):  # the message cannot express every layout
        more.layout = arrays[0].analysis()


def _count_sorts_once(rows: dict[int, _Row], times: dict[int, Times], lines: list[OpLine]) -> None:
    """On a CPU a sort has one more event for each operand that it must first copy."""
    sorts, most = dict[int, Joined](), Counter[object]()
    for label, row in rows.items():
        if row.joined and row.joined.instruction.opcode == "sort":
            sorts[label] = row.joined
        elif row.joined:
            scope = row.label.program, row.joined.computation
            most[scope] = max(most[scope], times[label].calls)
    program_runs = runs_by_label(list(sorts), lines)
    for label, sort in sorts.items():
        # It runs once in a run of its program, or in a loop as often as the ops beside it.
        beside = most[rows[label].label.program, sort.computation]
        if runs := beside if sort.is_in_loop else program_runs[label]:
            events = min(round(times[label].calls / runs), 1 + len(sort.instruction.operands))
            times[label].calls = math.ceil(times[label].calls / max(1, events))


class _Spans(NamedTuple):
    name: str
    rows: list[_Row]
    starts: list[float]
    lengths: list[float]


class TraceLedger:
    """Takes the trace of each host of one run."""

    def __init__(self, notes: list[str]) -> None:
        self._rows: dict[_Key, _Row] = {}
        self._timelines: list[_Spans] = []
        self._facts = TraceFacts("CPU_ONLY", notes)
        self._recording = Recording(trace=self._facts)
        self._count = 0

    def _rows_of(self, trace: Trace, labels: list[int]) -> dict[int, _Row]:
        programs, found, rows = Programs(trace), {}, {}
        timed = defaultdict[Program, list[str]](list)
        for number in labels:
            program = programs.of(trace.labels[number])
            name = program and program.instruction_name(trace.labels[number])
            found[number] = program, name
            if program and name:
                timed[program].append(name)
        joins = {program: program.joined(names) for program, names in timed.items()}
        for number, (program, name) in found.items():
            label = trace.labels[number]
            if program and name:
                joined = joins[program][name]
                key = _Key(program.name, program.number, joined.path, name)
            else:
                group = program.name if program else label.module or label.category
                joined, owner = None, program.number if program else label.program
                key = _Key(
                    group, owner if label.module else None, (), label.name, label.description
                )
            rows[number] = self._rows.setdefault(key, _Row(label, joined))
        return rows

    def _keep_spans(self, ops: OpLine, rows: dict[int, _Row]) -> None:
        line, places = ops.line, ops.places[:MAX_SPANS].tolist()
        self._count += len(ops.places)
        starts, lengths = ([each[k] for k in places] for each in (line.starts, line.lengths))
        name = f"{line.plane} {line.name}".strip()
        self._timelines.append(
            _Spans(name, [rows[line.labels[k]] for k in places], starts, lengths)
        )

    def add(self, trace: Trace) -> None:
        lines = op_lines(trace)
        times = times_by_label(trace, lines)
        rows = self._rows_of(trace, list(times))
        _count_sorts_once(rows, times, lines)
        for number, row in rows.items():
            row.add(trace.labels[number], times[number])
        for ops in lines:
            self._keep_spans(ops, rows)
            for kind in "GPU", "TPU":
                if f"/device:{kind}" in ops.line.plane:
                    self._facts.device_type = kind
        is_lacking = any(
            row.label.hlo_op and not (row.joined or row.label.description) for row in rows.values()
        )
        notes = [*self._facts.notes, *trace.notes, *[_NO_MODULE] * is_lacking]
        self._facts.notes = list(dict.fromkeys(notes))
        self._recording.bandwidth, self._recording.peak_flops = trace.bandwidth, trace.peak_flops

    def _scopes(self) -> dict[tuple[str, ...], list[_Key]]:
        """A function that was compiled twice is two programs of one name, which get their ids."""
        programs = Counter(group for group, _ in {key[:2] for key in self._rows})
        scopes = defaultdict[tuple[str, ...], list[_Key]](list)
        for key in self._rows:
            has_twin = programs[key.group] > 1 and key.program is not None
            path = f"{key.group}({key.program})" if has_twin else key.group, *key.path
            for depth in range(1, len(path)):
                scopes.setdefault(path[:depth], [])
            scopes[path].append(key)
        return scopes

    def _add_timelines(self) -> None:
        starts = sorted(start for spans in self._timelines for start in spans.starts)[:MAX_SPANS]
        room = len(starts)
        for name, rows, times, lengths in self._timelines:
            if count := room and min(room, bisect.bisect_right(times, starts[-1])):
                indices = [row.index for row in rows[:count]]
                offsets = [_whole(time - starts[0], _LATEST) for time in times[:count]]
                durations = [_whole(length, _LATEST) for length in lengths[:count]]
                self._recording.timelines.append(Timeline(name, indices, offsets, durations))
                room -= count
        self._recording.dropped_spans = self._count - len(starts)

    def saved(self) -> SavedProfile:
        """Each program and each loop in it is a computation, with the ops that have events."""
        infos, counters, inner = [], list[int](), Counter[tuple[str, ...]]()
        # Inner scopes come first, as callees do in XLA.
        for path, keys in sorted(self._scopes().items(), key=lambda item: -len(item[0])):
            infos.append(computation := HloComputationInfo("/".join(path), len(counters)))
            counters.append(0)
            for key in keys:
                (row := self._rows[key]).index = len(counters)
                info, more = row.messages(key)
                computation.instruction_infos.append(info)
                self._recording.ops.append(more)
                counters.append(_whole(row.times.own))
            total = inner[path] + sum(counters[computation.profile_index :])
            counters[computation.profile_index] = _whole(total)
            inner[path[:-1]] += total
        self._add_timelines()
        slowest = max(reversed(infos), key=lambda each: counters[each.profile_index], default=None)
        metrics, entry = {VERSION_METRIC: len(counters)}, slowest.name if slowest else ""
        data = HloProfilePrinterData(infos, len(counters) + 1, metrics, entry)
        return SavedProfile(data, [*counters, VERSION], self._recording)
