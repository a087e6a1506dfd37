"""Recording the launches that a function makes, to repeat them with no Python in between.

While a function is recorded, its kernels do not run. Each saves its address and its arguments, and
returns OK. So the function must do nothing else to its arrays, except through `defer`.
"""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tensorsmith.kernels.runtime import launcher, threads, workers
from tensorsmith.kernels.runtime.board import SAVE, SAVED_WORDS, WHOLE_JOB
from tensorsmith.kernels.runtime.job_board import native
from tensorsmith.kernels.runtime.launcher import kernel
from tensorsmith.kernels.runtime.signature import Words
from tensorsmith.kernels.status import BROKEN, FINISHED, OK

# The words of one launch.
_TASK, _FUNCTION, _ARGUMENTS = range(3)
_WORDS = _FUNCTION + SAVED_WORDS
_ENDING = BROKEN | FINISHED


@kernel
def replay(launches: Words, address: int, times: int) -> int:
    """`address` is that of `launches`. It ends early at a status of BROKEN or FINISHED."""
    for _ in range(times):
        for at in range(0, launches.size, _WORDS):
            arguments = address + 8 * (at + _ARGUMENTS)
            status = native.launch(launches[at + _FUNCTION], arguments, launches[at + _TASK])
            if status & _ENDING:
                return int(status & _ENDING)
    return OK


class Recording:
    """The launches of one call of a function. `team` is the largest that they start themselves."""

    def __init__(self, function: Callable[[], object], team: int = 1) -> None:
        self._team = team
        # Stretches of launches, each with its address, and the deferred calls between them.
        self._parts: list[tuple[NDArray[np.int64], int] | Callable[[], object]] = []
        self._launches: list[NDArray[np.int64]] = []
        # What the saved arguments point to.
        self._kept_alive: list[tuple[Any, ...]] = []
        thread = threading.get_ident()
        try:
            launcher.recorders[thread] = self
            function()
        finally:
            launcher.recorders.pop(thread, None)
        self._end_stretch()

    def __call__(self, launch: Callable[..., int], task: int, *arguments: Any) -> int:
        words = np.empty(_WORDS, np.int64)
        words[_TASK] = task
        if launch(WHOLE_JOB | SAVE | words.ctypes.data + 8 * _FUNCTION, *arguments):
            raise RuntimeError("a kernel has too many arguments to be recorded")
        self._launches.append(words)
        self._team = max(self._team, threads.team_of(task))
        self._kept_alive.append(arguments)
        return OK

    def _end_stretch(self) -> None:
        if self._launches:
            launches = np.concatenate(self._launches)
            self._parts.append((launches, launches.ctypes.data))
            self._launches = []

    def add_call(self, call: Callable[[], object]) -> None:
        self._end_stretch()
        self._parts.append(call)

    def _replay(self, launches: NDArray[np.int64], address: int, times: int) -> int:
        if self._team > 1:  # each time, since a deferred call may have forked
            workers.prepare(self._team)
        return replay(launches, address, times)

    def play(self, times: int) -> int:
        """Gives BROKEN or FINISHED as soon as a launch does, and otherwise OK."""
        if len(self._parts) == 1 and isinstance(only := self._parts[0], tuple):
            return self._replay(*only, times)
        for _ in range(times):
            for part in self._parts:
                if not isinstance(part, tuple):
                    part()
                elif status := self._replay(*part, 1):
                    return status
        return OK


def defer(call: Callable[[], object]) -> None:
    """Make a call now or, while this thread records, at this point of each replay."""
    recording = launcher.recorders.get(threading.get_ident())
    if isinstance(recording, Recording):
        recording.add_call(call)
    else:
        call()
