"""Recording several processes as one run: each keeps a journal, and the command adds them up."""

import os
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from tensorsmith.core import events
from tensorsmith.core.callers import SourceLine, users_line
from tensorsmith.core.lazy_module import LazyModule

# A worker that records nothing is spared these.
if TYPE_CHECKING:
    from tensorsmith.core import shared_rows
    from tensorsmith.profiles.recording import operands, totals
else:
    shared_rows = LazyModule("tensorsmith.core.shared_rows")
    operands = LazyModule("tensorsmith.profiles.recording.operands")
    totals = LazyModule("tensorsmith.profiles.recording.totals")

# They keep a journal small, however long its process runs.
_MOST_KINDS, _MOST_SPANS = 5000, 50_000


class _Total(NamedTuple):
    """Its counters are the calls, nanoseconds, flops and bytes."""

    number: int
    kind: "operands.Kind"
    line: SourceLine


class _Span(NamedTuple):
    """Its counters are the start and the end, by a clock that all processes share."""

    number: int
    thread: tuple[int, str]


class _Journal:
    def __init__(self, folder: str) -> None:
        self._folder, self._lock, self._spans = folder, threading.RLock(), 0
        self._rows: Any = None
        self._totals: dict[tuple[Any, ...], tuple[int, Any]] = {}

    def add(self, call: events.Call) -> None:
        work = operands.work_of(call.name, call.cost)
        thread = threading.get_ident(), f"{threading.current_thread().name} of {os.getpid()}"
        key = work.kind, users_line()
        with self._lock:
            self._rows = self._rows or shared_rows.SharedRows(self._folder)
            if key not in self._totals and len(self._totals) >= _MOST_KINDS:
                key = operands.Kind(call.name), key[1]
            if key not in self._totals:
                number = len(self._totals)
                self._totals[key] = number, self._rows.add(_Total(number, *key), [0, 0, 0, 0])
            number, total = self._totals[key]
            total[0] += 1
            total[1] += max(1, call.end - call.start - call.compiling)
            total[2] = -1 if min(total[2], work.flops) < 0 else total[2] + work.flops
            total[3] += work.nbytes
            if self._spans < _MOST_SPANS:
                self._spans += 1
                self._rows.add(_Span(number, thread), [call.start, call.end])


def keep(folder: str) -> None:
    """Record the operations of this process, and of those that it forks."""

    def start() -> None:
        events.listeners.append(_Journal(folder).add)

    start()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=start)


def add_to(whole: "totals.CallTotals", folder: Path, origin: int) -> None:
    """Add up all journals, with times from `origin` by `time.perf_counter_ns`."""
    rows = list(shared_rows.read_rows(folder))
    numbers, calls = {}, 0
    for process, key, counters in rows:
        if isinstance(key, _Total):
            figures = totals.Figures(*counters)
            numbers[process, key.number] = whole.add_calls((), key.kind, key.line, figures)
            calls += figures.calls
    spans = [row for row in rows if isinstance(row[1], _Span) and (row[0], row[1][0]) in numbers]
    for process, span, (start, end) in sorted(spans, key=lambda row: row[2]):
        number = numbers[process, span.number]
        whole.add_span(span.thread, number, max(0, start - origin), max(0, end - origin))
    whole.dropped_spans += calls - len(spans)
