"""Counting where calls ran, and why."""

import os
import threading
import time
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from tensorsmith.core.callers import SourceLine, users_line
from tensorsmith.kernels.runtime.interrupts import import_late
from tensorsmith.kernels.runtime.stopwatch import seconds_compiling

SERVED, SMALL = "", "too small to gain"
COMPILING = "its kernel was still compiling"
REPEATED = "on the matrix of an earlier call"


class Key(NamedTuple):
    """What a call is counted under: its operation, and SERVED or its reason for going to SciPy.

    While lines are tracked it also counts under SERVED and its line, wherever it ran, and perhaps
    under REPEATED and its line.
    """

    operation: str
    reason: str
    line: SourceLine | None = None


_WAITING = Key("", "waiting for kernels")


class Totals(NamedTuple):
    calls: Counter[Key]
    nanoseconds: Counter[Key]
    processes: int = 1

    @property
    def seconds_compiling(self) -> float:
        return self.nanoseconds[_WAITING] / 1e9

    def figures(self, keys: list[Key]) -> tuple[int, float]:
        """The calls and the seconds of some keys together."""
        calls = sum(self.calls[key] for key in keys)
        return calls, sum(self.nanoseconds[key] for key in keys) / 1e9

    def since(self, earlier: "Totals") -> "Totals":
        return Totals(self.calls - earlier.calls, self.nanoseconds - earlier.nanoseconds)


class Row:
    """`counters` are the calls and their nanoseconds. An untimed call just adds to the first."""

    def __init__(self) -> None:
        self.counters: Any = [0, 0]
        self.is_shared = False


class _Thread(threading.local):
    # Of all calls that were timed, so that one within another is not counted twice.
    seconds = 0.0


_thread, _lock = _Thread(), threading.RLock()
_rows: dict[Key, Row] = {}
# Of the processes that this one was forked from.
_inherited = Totals(Counter(), Counter())
_counted_compiling = 0.0
# Where `tensorsmith run` reads the rows, and this process's files there.
_folder: str | None = None
_shared: Any = None
# It is set where a report with the user's lines has been asked for.
tracks_lines = False


def share(folder: str) -> None:
    global _folder, tracks_lines
    _folder, tracks_lines = folder, True


def row_of(key: Key) -> Row:
    return _rows.get(key) or _rows.setdefault(key, Row())


def _add(key: Key, calls: int, seconds: float) -> None:
    global _shared
    row = row_of(key)
    row.counters[0] += calls
    row.counters[1] += int(1e9 * seconds)
    if _folder and not row.is_shared:
        row.is_shared = True
        try:
            _shared = _shared or import_late("tensorsmith.core.shared_rows").SharedRows(_folder)
        except (ImportError, MemoryError, OSError):  # that must not fail the call
            row.is_shared = False
        else:
            row.counters = _shared.add(key, row.counters)


def _count_compiling() -> None:
    global _counted_compiling
    if (seconds := seconds_compiling()) != _counted_compiling:
        _add(_WAITING, 0, seconds - _counted_compiling)
        _counted_compiling = seconds


def clock() -> float:
    """Seconds that this thread has spent outside counted calls, and not waiting for kernels."""
    return time.perf_counter() - _thread.seconds - seconds_compiling()


def count(operation: str, reason: str, start: float, calls: int = 1, weight: int = 1) -> None:
    """Count a call that began at `start` by the clock, and its time as that of `weight` calls."""
    seconds = max(0.0, clock() - start)
    _thread.seconds += seconds
    with _lock:
        _add(Key(operation, reason), calls, seconds * weight)
        if tracks_lines:
            _add(Key(operation, SERVED, users_line()), calls, seconds * weight)
        _count_compiling()


def count_if_repeated(operation: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
    repeats = import_late("tensorsmith.accelerator.repeats")
    if operation in repeats.ADVICE:
        line = users_line()
        if repeats.is_repeat(operation, line, arguments, keywords):
            with _lock:
                _add(Key(operation, REPEATED, line), 1, 0)


def totals() -> Totals:
    calls, nanoseconds = _inherited.calls.copy(), _inherited.nanoseconds.copy()
    with _lock:
        _count_compiling()
        for key, row in list(_rows.items()):
            calls[key] += row.counters[0]
            nanoseconds[key] += row.counters[1]
    return Totals(+calls, +nanoseconds)


def totals_in(folder: Path) -> Totals:
    """The totals of all the processes that shared their rows in a folder."""
    from tensorsmith.core.shared_rows import read_rows

    calls, nanoseconds, processes = Counter[Key](), Counter[Key](), set()
    for process, key, counters in read_rows(folder):
        calls[key] += counters[0]
        nanoseconds[key] += counters[1]
        processes.add(process)
    return Totals(+calls, +nanoseconds, len(processes))


def _after_fork() -> None:
    """The shared rows are the parent's, so the child starts its own."""
    global _lock, _shared
    _lock, _shared = threading.RLock(), None
    for key, row in _rows.items():
        _inherited.calls[key] += row.counters[0]
        _inherited.nanoseconds[key] += row.counters[1]
        row.counters, row.is_shared = [0, 0], False


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
