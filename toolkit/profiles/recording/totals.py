"""Adding up recorded calls in bounded memory."""

from array import array
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tensorsmith.core.callers import SourceLine, shown_file
from tensorsmith.core.events import UNKNOWN
from tensorsmith.hlo.graph import Place
from tensorsmith.profiles.model import (
    MAX_SPANS,
    Host,
    Op,
    Profile,
    Scope,
    Span,
    Timeline,
    encodable,
    first_layout,
)
from tensorsmith.profiles.recording.operands import Kind

MAX_INSTRUCTIONS, MAX_SCOPES, MAX_THREADS = 5000, 1000, 256
_ENTRY, _OTHER_SCOPES = "main", ("(other scopes)",)

Path = tuple[str, ...]
# An identifier and a name.
Thread = tuple[int, str]


class Figures(NamedTuple):
    calls: int
    nanoseconds: int
    flops: int
    nbytes: int


@dataclass
class _Total:
    number: int
    calls: int = 0
    flops: int = 0
    nbytes: int = 0
    nanoseconds_by_line: Counter[SourceLine] = field(default_factory=Counter)


@dataclass
class _ScopeTotals:
    number: int
    nanoseconds: int = 0
    totals: dict[Kind, _Total] = field(default_factory=dict)


def _best_seconds(kind: Kind, total: _Total, host: Host) -> float:
    is_narrow = kind.result and kind.result.layout.element_type in ("f32", "c64")
    peak_flops = host.peak_flops * (2 if is_narrow else 1)
    pairs = (total.nbytes, host.bandwidth), (total.flops, peak_flops)
    best = max((max(0, count) / rate for count, rate in pairs if rate > 0), default=0.0)
    # Data in the caches can beat main memory, and then nothing better is known.
    best = min(best, total.nanoseconds_by_line.total() / 1e9)
    return float(np.float32(best))  # as a file holds it


def _op(kind: Kind, total: _Total, scope: str, host: Host) -> Op:
    [((file, line), _)] = total.nanoseconds_by_line.most_common(1)
    return Op(
        name=kind.function,
        group=scope,
        calls=total.calls,
        nanoseconds=total.nanoseconds_by_line.total(),
        flops=total.flops,
        nbytes=total.nbytes,
        best_seconds=_best_seconds(kind, total, host),
        operands=list(map(str, kind.operands)),
        result=str(kind.result or ""),
        layout=first_layout([operand.layout for operand in kind.operands]),
        place=Place(encodable(shown_file(file)), line),
        category=kind.function,
    )


class CallTotals:
    """Times are nanoseconds from the start. The caller keeps threads apart."""

    def __init__(self) -> None:
        self._scopes: dict[Path, _ScopeTotals] = {(): _ScopeTotals(0)}
        self._numbers, self._spans, self.dropped_spans = 1, 0, 0
        # For each thread, triples of a scope's or a total's number, a start and a length.
        self._timelines: dict[Thread, array[int]] = {}

    def _new_number(self) -> int:
        self._numbers += 1
        return self._numbers - 1

    def _scope(self, path: Path) -> _ScopeTotals:
        if path not in self._scopes and len(self._scopes) > MAX_SCOPES:
            path = _OTHER_SCOPES
        if path not in self._scopes:
            self._scopes[path] = _ScopeTotals(self._new_number())
        return self._scopes[path]

    def add_span(self, thread: Thread, number: int, start: int, end: int) -> None:
        """`number` is as `add_scope` or `add_calls` has given it."""
        if self._spans >= MAX_SPANS or (
            thread not in self._timelines and len(self._timelines) >= MAX_THREADS
        ):
            self.dropped_spans += 1
        else:
            self._timelines.setdefault(thread, array("q")).extend((number, start, end - start))
            self._spans += 1

    def add_scope(self, path: Path, nanoseconds: int) -> int:
        scope = self._scope(path)
        scope.nanoseconds += max(1, nanoseconds)
        return scope.number

    def add_calls(self, path: Path, kind: Kind, line: SourceLine, figures: Figures) -> int:
        totals = self._scope(path).totals
        if kind not in totals and self._numbers - len(self._scopes) >= MAX_INSTRUCTIONS:
            kind = Kind(kind.function)
        if (total := totals.get(kind)) is None:
            total = totals[kind] = _Total(self._new_number())
        total.calls += figures.calls
        total.nanoseconds_by_line[line] += max(1, figures.nanoseconds)
        is_unknown = min(total.flops, figures.flops) < 0
        total.flops = UNKNOWN if is_unknown else total.flops + figures.flops
        total.nbytes += figures.nbytes
        return total.number

    def profile(self, host: Host, start_ns: int, elapsed: int) -> Profile:
        """Everything so far."""
        profile = Profile(entry=_ENTRY, host=host, start_ns=start_ns)
        while (profile.entry,) in self._scopes:
            profile.entry += "_"
        owners: dict[int, Op | Scope] = {}
        for path, own in sorted(self._scopes.items(), key=lambda item: -len(item[0])):
            scope = owners[own.number] = Scope(encodable("/".join(path)) or profile.entry)
            for kind, total in own.totals.items():
                op = owners[total.number] = _op(kind, total, scope.name, host)
                scope.ops.append(op)
            # The calls of several threads can add up to more than the time that passed.
            inside = sum(op.nanoseconds for op in scope.ops)
            scope.passed = max(inside, own.nanoseconds if path else elapsed)
            profile.scopes.append(scope)
        for (_, name), triples in self._timelines.items():
            spans = map(Span, map(owners.__getitem__, triples[::3]), triples[1::3], triples[2::3])
            profile.timelines.append(Timeline(encodable(name), list(spans)))
        profile.dropped_spans = self.dropped_spans
        return profile
