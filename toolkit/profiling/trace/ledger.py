"""Totals of calls in bounded memory, and the messages that hold them."""

import contextlib
from array import array
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tensorsmith.profiling.trace.operands import Operand, Work
from tensorsmith.schemas import HloComputationInfo, HloInstructionInfo, HloProfilePrinterData
from tensorsmith.schemas.generated import RecordedOp, Recording, SavedProfile, Timeline

# The extra metric that marks a file as ours. Any change that an older release would misread needs a
# new version, and a migration in `files.py`.
VERSION_METRIC, VERSION = "tensorsmith_format_version", 1
MAX_INSTRUCTIONS, MAX_SCOPES, MAX_SPANS, MAX_THREADS = 5000, 1000, 50_000, 256
_ENTRY, _OTHER_SCOPES = "main", ("(other scopes)",)

Path = tuple[str, ...]
# An identifier and a name.
Thread = tuple[int, str]
# A start, an end, and how much between them is not to count.
Times = tuple[int, int, int]


class _Kind(NamedTuple):
    """Calls of one kind are one instruction. Past the limit, kinds lose their operands."""

    function: str
    operands: tuple[Operand, ...]
    result: Operand | None


@dataclass
class _Total:
    number: int
    calls: int = 0
    nanoseconds: int = 0
    flops: int = 0
    nbytes: int = 0


@dataclass
class _Scope:
    number: int
    nanoseconds: int = 0
    totals: dict[_Kind, _Total] = field(default_factory=dict)


def encodable(text: str) -> str:
    """A file's name can hold surrogates, which UTF-8 cannot."""
    return text.encode(errors="backslashreplace").decode()


def _instruction(kind: _Kind, total: _Total, index: int, machine: Recording) -> HloInstructionInfo:
    head = f"%{kind.function}.{index} = {kind.result or 'opaque[] /*various*/'} custom-call"
    named = ", ".join(f"{operand} %operand.{k}" for k, operand in enumerate(kind.operands))
    narrow = kind.result and kind.result.layout.element_type in ("f32", "c64")
    peak = machine.peak_flops * (2 if narrow else 1)
    pairs = (total.nbytes, machine.bandwidth), (total.flops, peak)
    best = max((count / rate for count, rate in pairs if rate > 0), default=0.0)
    return HloInstructionInfo(
        long_name=f'{head}({named}), custom_call_target="{kind.function}"',
        short_name=f"{head}({', '.join(map(str, kind.operands))})",
        category=kind.function,
        flop_count=float(total.flops),
        # Data in the caches can beat main memory, and then nothing better is known.
        optimal_seconds=min(max(best, 0.0), total.nanoseconds / 1e9),
        profile_index=index,
        bytes_accessed=total.nbytes,
    )


def _details(kind: _Kind, total: _Total, index: int) -> RecordedOp:
    operands, result = list(map(str, kind.operands)), str(kind.result or "")
    details = RecordedOp(index, kind.function, total.calls, float(total.flops), operands, result)
    if kind.operands:
        with contextlib.suppress(ValueError):  # the message cannot express every layout
            details.layout = kind.operands[0].layout.analysis()
    return details


class Ledger:
    """Times are nanoseconds from the start. The caller keeps threads apart."""

    def __init__(self) -> None:
        self._scopes: dict[Path, _Scope] = {(): _Scope(0)}
        self._numbers, self._spans, self.dropped_spans = 1, 0, 0
        # For each thread, triples of a scope's or a total's number, a start and a duration.
        self._timelines: dict[Thread, array[int]] = {}

    def _new_number(self) -> int:
        self._numbers += 1
        return self._numbers - 1

    def _scope(self, path: Path) -> _Scope:
        if path not in self._scopes and len(self._scopes) > MAX_SCOPES:
            path = _OTHER_SCOPES
        if path not in self._scopes:
            self._scopes[path] = _Scope(self._new_number())
        return self._scopes[path]

    def add_span(self, thread: Thread, number: int, start: int, end: int) -> None:
        if self._spans >= MAX_SPANS or (
            thread not in self._timelines and len(self._timelines) >= MAX_THREADS
        ):
            self.dropped_spans += 1
        else:
            self._timelines.setdefault(thread, array("q")).extend((number, start, end - start))
            self._spans += 1

    def add_scope(self, path: Path, thread: Thread, times: Times) -> None:
        scope, (start, end, deducted) = self._scope(path), times
        scope.nanoseconds += max(1, end - start - deducted)
        self.add_span(thread, scope.number, start, end)

    def add_total(
        self,
        path: Path,
        like: tuple[Any, ...],
        calls: int,
        nanoseconds: int,
        flops: int,
        nbytes: int,
    ) -> int:
        """For calls with `like` function, operands and result. Gives the number for their spans."""
        totals, kind = self._scope(path).totals, _Kind(*like)
        if (total := totals.get(kind)) is None:
            if self._numbers - len(self._scopes) >= MAX_INSTRUCTIONS:
                kind = _Kind(kind.function, (), None)
            if (total := totals.get(kind)) is None:
                total = totals[kind] = _Total(self._new_number())
        total.calls += calls
        total.nanoseconds += nanoseconds
        total.flops = -1 if min(total.flops, flops) < 0 else total.flops + flops
        total.nbytes += nbytes
        return total.number

    def add_call(self, path: Path, thread: Thread, function: str, work: Work, times: Times) -> None:
        start, end, deducted = times
        like, nanoseconds = (function, work.operands, work.result), max(1, end - start - deducted)
        number = self.add_total(path, like, 1, nanoseconds, work.flops, work.nbytes)
        self.add_span(thread, number, start, end)

    def saved(self, machine: Recording, elapsed: int) -> SavedProfile:
        """Everything so far. `machine` has the limits and the start, and is filled in."""
        infos, counters, indices = [], list[int](), {}
        entry = _ENTRY
        while (entry,) in self._scopes:
            entry += "_"
        # Inner scopes come first, as callees do in XLA.
        for path, scope in sorted(self._scopes.items(), key=lambda item: -len(item[0])):
            indices[scope.number] = len(counters)
            infos.append(HloComputationInfo(encodable("/".join(path)) or entry, len(counters)))
            # The calls of several threads can add up to more than the time that passed.
            inside = sum(total.nanoseconds for total in scope.totals.values())
            counters.append(max(inside, scope.nanoseconds if path else elapsed))
            for kind, total in scope.totals.items():
                indices[total.number] = index = len(counters)
                infos[-1].instruction_infos.append(_instruction(kind, total, index, machine))
                machine.ops.append(_details(kind, total, index))
                counters.append(total.nanoseconds)
        for (_, name), spans in self._timelines.items():
            places = [indices[number] for number in spans[::3]]
            machine.timelines.append(
                Timeline(encodable(name), places, list(spans[1::3]), list(spans[2::3]))
            )
        machine.dropped_spans = self.dropped_spans
        data = HloProfilePrinterData(
            infos, len(counters) + 1, {VERSION_METRIC: len(counters)}, entry
        )
        # Rounded as in a file, so that a loaded profile shows the same figures.
        return SavedProfile.decode(SavedProfile(data, [*counters, VERSION], machine).encode())
