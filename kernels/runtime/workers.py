"""The workers: native threads that stay in `post_or_serve`, and never run Python.

Numba's own threading layers are not used: they stall beside a busy core, or die after a fork or
under Python threads.
"""

import contextlib
import ctypes
import os
import sys
import threading
import time

from tensorsmith.kernels.runtime import board, cpython
from tensorsmith.kernels.runtime.interrupts import uninterrupted
from tensorsmith.kernels.runtime.job_board import DISMISS, OPEN, post_or_serve

_STAY_SECONDS, _MOVE_SECONDS = 0.05, 0.005
_POLL_SECONDS = 0.0001

_lock = threading.RLock()
_open_slots = 0
# Those whose threads the system did start.
_staffed_slots: list[int] = []
_avoided_core, _avoided_since = -1, 0.0
_current_core = ctypes.PyDLL(None).sched_getcpu if sys.platform == "linux" else None


def prepare(team: int) -> None:
    """Have workers ready for slots 1 to `team - 1`. If one is missing, others take its chunks."""
    if team > _open_slots:
        _start(team)
    if _current_core:
        _keep_off(_current_core())


def _start(team: int) -> None:
    global _open_slots, _avoided_since
    post_or_serve(OPEN, 0, 0, 0)
    with uninterrupted(), _lock:
        for slot in range(_open_slots, team):
            lock = board.LOCK + slot * board.STRIDE
            board.words[lock] = board.words[lock] or cpython.new_held_lock()
            if slot and cpython.start_thread(board.words[board.SERVE], slot):
                _staffed_slots.append(slot)
            _open_slots, _avoided_since = slot + 1, 0.0


def _keep_off(core: int) -> None:
    """Let the workers run wherever the caller may, except where it is.

    With every core taken, as by BLAS's spinning threads between a solver's products, Linux wakes a
    worker on the caller's own core, and the two together get no more done than one.
    """
    global _avoided_core, _avoided_since
    # The caller's affinity may change while its core does not.
    pause = _STAY_SECONDS if core == _avoided_core else _MOVE_SECONDS
    if (now := time.monotonic()) > _avoided_since + pause:
        _avoided_core, _avoided_since = core, now
        allowed = os.sched_getaffinity(0)
        numbers = board.words[
            board.THREAD : board.THREAD + _open_slots * board.STRIDE : board.STRIDE
        ]
        with contextlib.suppress(OSError):  # a sandbox may forbid it
            for worker in numbers:
                if worker > 0:
                    os.sched_setaffinity(worker, allowed - {core} or allowed)


def _dismiss() -> None:
    """End the workers, since `os.fork` warns of any thread. The next job starts new ones."""
    global _open_slots
    # A job that is under way belongs to another thread, of which it would warn anyway.
    if not _staffed_slots or board.words[board.TAKEN]:
        return
    with uninterrupted(), _lock:
        post_or_serve(DISMISS, 0, 0, _open_slots)
        while _staffed_slots:
            thread = board.THREAD + _staffed_slots.pop() * board.STRIDE
            while board.words[thread] >= 0:
                time.sleep(_POLL_SECONDS)
            # Linux counts a thread for a moment longer. The bound is for a debugger that holds it.
            for _ in range(1000):
                if not os.path.exists(f"/proc/self/task/{-board.words[thread]}"):
                    break
                time.sleep(_POLL_SECONDS)
            board.words[thread] = 0
        board.words[board.DISMISSED] = 0
        _open_slots = 0


def _after_fork() -> None:
    """The job and the threads that the board names are gone."""
    global _open_slots, _lock
    if board.words[board.POST]:
        ctypes.memset(board.words, 0, ctypes.sizeof(board.words))
    _open_slots, _lock = 0, threading.RLock()
    _staffed_slots.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_dismiss, after_in_child=_after_fork)
