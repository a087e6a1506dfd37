"""`profile`: recording every public operation while a block runs."""

import contextlib
import contextvars
import reprlib
import threading
import time
from collections.abc import Iterator
from pathlib import Path as FilePath

from tensorsmith.core import events, timing
from tensorsmith.core.threads import get_num_threads
from tensorsmith.kernels.runtime.stopwatch import seconds_compiling
from tensorsmith.profiling.trace import journal
from tensorsmith.profiling.trace.ledger import Ledger, Path
from tensorsmith.profiling.trace.operands import work_of
from tensorsmith.profiling.trace.run import Run
from tensorsmith.schemas.generated import Recording, SavedProfile

_LONGEST_NAME, _DEEPEST_SCOPE = 1000, 64

# The scopes that are open in this thread or task, each with its recorder.
_open: contextvars.ContextVar[tuple[tuple["Recorder", str], ...]] = contextvars.ContextVar(
    "scopes", default=()
)


def _compiling() -> int:
    return int(1e9 * seconds_compiling())


def _this_thread() -> tuple[int, str]:
    return threading.get_ident(), threading.current_thread().name


def _machine(start_ns: int) -> Recording:
    return Recording(timing.processor_name(), get_num_threads(), start_ns=start_ns)


def _with_limits(machine: Recording) -> Recording:
    measured = machine.clone()
    measured.bandwidth = timing.bandwidth(machine.threads)
    measured.peak_flops = timing.peak_flops(machine.threads)
    return measured


class Recorder(Run):
    """A run that is recorded by entering it, once."""

    def __init__(self) -> None:
        self._ledger, self._lock = Ledger(), threading.RLock()
        self._start: int | None = None
        # The run's length, once it has ended.
        self._elapsed: int | None = None
        self._compiled_before = 0
        self._final: SavedProfile | None = None
        self._machine = Recording()

    def __enter__(self) -> "Recorder":
        if self._start is not None:
            raise ValueError("this profile has been used: call profile() for another")
        self._machine = _machine(time.time_ns())
        self._start, self._compiled_before = time.perf_counter_ns(), _compiling()
        events.listeners.append(self._add)
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(ValueError):  # in a forked child it is gone already
            events.listeners.remove(self._add)
        with self._lock:
            self._elapsed = self._so_far()

    def _so_far(self) -> int:
        return time.perf_counter_ns() - (self._start or 0) - _compiling() + self._compiled_before

    def _path(self) -> Path:
        return tuple([name for recorder, name in _open.get() if recorder is self])

    def _add(self, call: events.Call) -> None:
        work, origin = work_of(call.cost), self._start or 0
        times = max(0, call.start - origin), call.end - origin, call.compiling
        with self._lock:
            if self._elapsed is None and call.end > origin:
                self._ledger.add_call(self._path(), _this_thread(), call.name, work, times)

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
            times = start - origin, time.perf_counter_ns() - origin, _compiling() - compiled
            _open.reset(token)
            with self._lock:
                if self._elapsed is None:
                    self._ledger.add_scope(path, _this_thread(), times)

    @property
    def _saved(self) -> SavedProfile:
        if self._final is not None:
            return self._final
        if self._start is None:
            raise ValueError("nothing is recorded yet: use `with profile() as run:`")
        # The limits are measured only now, so that recording does not wait for them.
        machine = _with_limits(self._machine)
        with self._lock:
            saved = self._ledger.saved(machine, self._elapsed or self._so_far())
            self._final = None if self._elapsed is None else saved
        return saved


def run_of_journals(folder: FilePath, start: int, start_by_calendar: int, end: int) -> Run:
    """Of other processes. `start` and `end` are by `time.perf_counter_ns`."""
    ledger = Ledger()
    journal.add_to(ledger, folder, start)
    return Run(ledger.saved(_with_limits(_machine(start_by_calendar)), end - start))


def profile() -> Recorder:
    """Return a context manager that records the public operations of all threads in its block.

    >>> import numpy as np, tensorsmith as ts
    >>> with profile() as run, run.scope("images"):
    ...     planes = ts.transpose(np.zeros((4, 5, 3), np.uint8), (2, 0, 1))
    >>> run.printer_data.computation_infos[0].instruction_infos[0].short_name
    '%transpose.1 = u8[3,4,5]{2,1,0} custom-call(u8[4,5,3]{2,1,0})'
    """
    return Recorder()
