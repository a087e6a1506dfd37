"""The ops of traces, joined to their instructions and added up."""

import bisect
import contextlib
import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from tensorsmith.core.events import UNKNOWN
from tensorsmith.hlo.costs import Cost
from tensorsmith.hlo.graph import Place
from tensorsmith.hlo.module import short_text
from tensorsmith.hlo.opcodes import CONTROL_FLOW, category
from tensorsmith.layout.layout import Layout
from tensorsmith.profiles.model import (
    MAX_SPANS,
    Host,
    Op,
    Profile,
    Scope,
    Span,
    Timeline,
    first_layout,
)
from tensorsmith.profiles.reading.op_times import (
    OpLine,
    Times,
    op_lines,
    runs_by_label,
    times_by_label,
)
from tensorsmith.profiles.reading.programs import Joined, Program, Programs
from tensorsmith.profiles.reading.spans import Label, Trace

# An int64 holds a count, and an exported timeline's picoseconds.
_MOST, _LATEST = 2**63 - 1, 2**53
# In the text of an instruction: its result, and each array among its operands.
_RESULT = re.compile(r"%?\S+ = (.*?) [\w-]+\(")
_OPERAND = re.compile(r"[( ]([a-z]\w*\[[\d,]*\](?:\{[^{}]*\})?) %")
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

    def add(self, label: Label, times: Times) -> None:
        self.launches[label.name] += times.calls
        self.times.own += times.own
        self.times.in_pool += times.in_pool + times.calls * label.pool_nanoseconds
        self.flops += times.calls * label.flops
        self.nbytes += times.calls * label.nbytes

    def op(self, key: _Key, scope: str) -> Op:
        op = Op(
            name=key.name,
            group=scope,
            calls=_whole(min(self.launches.values())),
            pool_nanoseconds=_whole(self.times.in_pool),
            place=Place(self.label.source),
            op_name=self.label.op_name,
            program_id=key.program or 0,
        )
        if self.joined is None:
            _describe_by_label(op, self.label)
        else:
            _describe_by_instruction(op, self.joined)
        op.nanoseconds = _whole(self.times.own) + op.pool_nanoseconds
        # A TPU knows the cost of a kernel of the user's own, which no module tells.
        if op.flops < 0 < self.flops:
            op.flops = self.flops
        if op.nbytes < 0 < self.nbytes:
            op.nbytes = _whole(self.nbytes)
        return op


def _describe_by_label(op: Op, label: Label) -> None:
    op.long_text = op.short_text = op.name
    op.flops = op.transcendentals = op.nbytes = UNKNOWN
    op.category, op.description = label.category, label.description
    instruction = _RESULT.match(label.description)
    with contextlib.suppress(ValueError):  # the text may have been cut
        if shape := label.shape or (instruction and instruction[1]):
            result = Layout.parse(shape)
            op.result, op.padding = str(result), result.padding_bytes
        if instruction:
            operands = _OPERAND.findall(label.description, instruction.end() - 1)
            op.operands = [str(Layout.parse(operand)) for operand in operands]


def _describe_by_instruction(op: Op, joined: Joined) -> None:
    instruction = joined.instruction
    op.long_text, op.short_text = instruction.text, short_text(instruction)
    op.flops, op.transcendentals, op.nbytes = joined.cost.times(op.calls).figures()
    op.opcode, op.category = instruction.opcode, category(instruction)
    op.op_name = joined.op_name or op.op_name
    if joined.place.file:
        op.place = joined.place
    elif not op.place.file:
        op.nearby = str(joined.nearby)
    op.result = str(instruction.shape)
    arrays = [shape for shape in instruction.operands if not shape.elements]
    op.operands, op.layout = list(map(str, arrays)), first_layout(arrays)
    if instruction.opcode not in CONTROL_FLOW:
        op.padding = instruction.shape.padding_bytes
    if joined.cost == Cost() and instruction.callees:
        op.pool_nanoseconds = 0  # it waited for the ops inside it, which have that time


def _count_sorts_once(rows: dict[int, _Row], times: dict[int, Times], lines: list[OpLine]) -> None:
    """Correct the calls of sorts. On a CPU, a sort has an extra event for each copied operand."""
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


class TraceTotals:
    """Takes the trace of each host of one run."""

    def __init__(self, notes: list[str]) -> None:
        self._rows: dict[_Key, _Row] = {}
        self._timelines: list[_Spans] = []
        self._profile = Profile(is_traced=True, notes=notes)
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
                    self._profile.device_type = kind
        is_lacking = any(
            row.label.hlo_op and not (row.joined or row.label.description) for row in rows.values()
        )
        notes = [*self._profile.notes, *trace.notes]
        if is_lacking:
            notes.append(_NO_MODULE)
        self._profile.notes = list(dict.fromkeys(notes))
        self._profile.host = Host(bandwidth=trace.bandwidth, peak_flops=trace.peak_flops)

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

    def _add_timelines(self, ops: dict[_Row, Op]) -> None:
        starts = sorted(start for spans in self._timelines for start in spans.starts)[:MAX_SPANS]
        room = len(starts)
        for name, rows, times, lengths in self._timelines:
            if count := room and min(room, bisect.bisect_right(times, starts[-1])):
                spans = [
                    Span(ops[row], _whole(time - starts[0], _LATEST), _whole(length, _LATEST))
                    for row, time, length in zip(rows[:count], times, lengths, strict=False)
                ]
                self._profile.timelines.append(Timeline(name, spans))
                room -= count
        self._profile.dropped_spans = self._count - len(starts)

    def profile(self) -> Profile:
        """Each program and each loop in it is a scope, with the ops that have events."""
        profile, ops = self._profile, dict[_Row, Op]()
        for path, keys in sorted(self._scopes().items(), key=lambda item: -len(item[0])):
            name = "/".join(path)
            own = {self._rows[key]: self._rows[key].op(key, name) for key in keys}
            profile.scopes.append(Scope(name, list(own.values())))
            ops |= own
        self._add_timelines(ops)
        if programs := profile.root.children:
            profile.entry = max(programs, key=lambda each: each.total.nanoseconds).name
        return profile
