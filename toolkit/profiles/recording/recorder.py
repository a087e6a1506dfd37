"""`profile`: recording every public operation while a block runs."""

import contextlib
import contextvars
import reprlib
import threading
import time
from collections.abc import Iterator
from pathlib import Path as FilePath
from typing import Never

from tensorsmith.core import events, timing
from tensorsmith.core.callers import users_line
from tensorsmith.core.threads import get_num_threads
from tensorsmith.kernels.runtime.stopwatch import seconds_compiling
from tensorsmith.profiles.model import Host, Profile
from tensorsmith.profiles.program import Program
from tensorsmith.profiles.recording import journal
from tensorsmith.profiles.recording.operands import work_of
from tensorsmith.profiles.recording.totals import CallTotals, Figures, Path
from tensorsmith.profiles.run import Run

_LONGEST_NAME, _DEEPEST_SCOPE = 1000, 64
_NOTHING_SERVED = (
    "No call was recorded. The accelerator was on, but served none: its report says why, as from "
    "on.report(), %tensorsmith or `tensorsmith run --report`."
)
_NOT_ACCELERATED = (
    "No call was recorded. Calls to SciPy are recorded when the accelerator serves them: turn it "
    "on with ts.accelerate(), or run the script with `tensorsmith run`."
)

# The scopes that are open in this thread or task, each with its recorder.
_open: contextvars.ContextVar[tuple[tuple["Recorder", str], ...]] = contextvars.ContextVar(
    "scopes", default=()
)


def _compiling() -> int:
    return int(1e9 * seconds_compiling())


def _this_thread() -> tuple[int, str]:
    return threading.get_ident(), threading.current_thread().name


def _measured_host(threads: int) -> Host:
    limits = timing.bandwidth(threads), timing.peak_flops(threads)
    return Host(timing.processor_name(), threads, *limits)


class Recorder(Run):
    """A run that is recorded by entering it, once."""

    def __init__(self) -> None:
        self._totals, self._lock = CallTotals(), threading.RLock()
        self._start: int | None = None
        # The run's length, once it has ended.
        self._elapsed: int | None = None
        self._compiled_before = 0
        self._final: Profile | None = None
        self._start_ns, self._threads, self._was_accelerated = 0, 0, False

    def __enter__(self) -> "Recorder":
        if self._start is not None:
            raise ValueError("this profile has been used: call profile() for another")
        self._start_ns, self._threads = time.time_ns(), get_num_threads()
        self._was_accelerated = events.accelerated_until > time.perf_counter_ns()
        self._start, self._compiled_before = time.perf_counter_ns(), _compiling()
        events.listeners.append(self._add)
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(ValueError):  # in a forked child it is gone already
            events.listeners.remove(self._add)
        with self._lock:
            self._elapsed = self._so_far()
        self._was_accelerated = events.accelerated_until > (self._start or 0)

    def _so_far(self) -> int:
        return time.perf_counter_ns() - (self._start or 0) - _compiling() + self._compiled_before

    def _path(self) -> Path:
        return tuple([name for recorder, name in _open.get() if recorder is self])

    def _add(self, call: events.Call) -> None:
        work, line, origin = work_of(call.name, call.cost), users_line(), self._start or 0
        start, end = max(0, call.start - origin), call.end - origin
        figures = Figures(1, end - start - call.compiling, work.flops, work.nbytes)
        with self._lock:
            if self._elapsed is None and end > 0:
                number = self._totals.add_calls(self._path(), work.kind, line, figures)
                self._totals.add_span(_this_thread(), number, start, end)

    @contextlib.contextmanager
    def scope(self, name: str) -> Iterator[None]:
        """Group this thread's operations within the block as a computation. Scopes may nest."""
        if not isinstance(name, str):
            raise TypeError(f"the scope's name is {reprlib.repr(name)}, expected a str")
        if not 0 < len(name) <= _LONGEST_NAME or len(self._path()) == _DEEPEST_SCOPE:
            raise ValueError(
                f"scope {reprlib.repr(name)} needs a name of 1 to {_LONGEST_NAME} characters, "
                f"and may be at most {_DEEPEST_SCOPE} deep"
            )
        if (origin := self._start) is None or self._elapsed is not None:
            raise ValueError(f"scope {reprlib.repr(name)} is outside its `with profile()` block")
        token = _open.set((*_open.get(), (self, name)))
        path, start, compiled = self._path(), time.perf_counter_ns(), _compiling()
        try:
            yield
        finally:
            end, compiling = time.perf_counter_ns(), _compiling() - compiled
            _open.reset(token)
            with self._lock:
                if self._elapsed is None:
                    number = self._totals.add_scope(path, end - start - compiling)
                    self._totals.add_span(_this_thread(), number, start - origin, end - origin)

    @property
    def _profile(self) -> Profile:
        if self._final is not None:
            return self._final
        if self._start is None:
            raise ValueError("nothing is recorded yet: use `with profile() as run:`")
        # The limits are measured only now, so that recording does not wait for them.
        host = _measured_host(self._threads)
        with self._lock:
            profile = self._totals.profile(host, self._start_ns, self._elapsed or self._so_far())
            if not profile.ops:
                profile.notes.append(_NOTHING_SERVED if self._was_accelerated else _NOT_ACCELERATED)
            self._final = None if self._elapsed is None else profile
        return profile


def run_of_journals(folder: FilePath, start: int, start_ns: int, program: Program) -> Run:
    """The run of other processes. `start` is by `perf_counter_ns`, and `start_ns` by the date."""
    totals = CallTotals()
    journal.add_to(totals, folder, start)
    elapsed = round(1e9 * program.passed_seconds)
    profile = totals.profile(_measured_host(get_num_threads()), start_ns, elapsed)
    profile.program = program
    if not profile.ops:
        profile.notes.append(_NOTHING_SERVED)
    return Run(profile)


def profile(*_unexpected: Never) -> Recorder:
    """Return a context manager that records the public operations of all threads in its block.

    >>> import numpy as np, tensorsmith as ts
    >>> with profile() as run, run.scope("images"):
    ...     planes = ts.transpose(np.zeros((4, 5, 3), np.uint8), (2, 0, 1))
    >>> run.printer_data.computation_infos[0].instruction_infos[0].short_name
    '%transpose.1 = u8[3,4,5]{2,1,0} custom-call(u8[4,5,3]{2,1,0})'
    """
    if _unexpected:
        raise TypeError(
            "profile() takes no argument: it records a `with` block. To profile a matrix, call "
            "ts.SparseProfiler().profile_format_comparison(a)"
        )
    return Recorder()
