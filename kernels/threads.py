"""Threads: how many there are, how a job is split among them, and the workers' lifetime.

Numba's own threading layers are not used: they stall beside a busy core, or die after a fork or
under Python threads. Our workers are daemon threads that stay in `job_board` without the GIL.
"""

import contextlib
import contextvars
import ctypes
import os
import sys
import threading
import time
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

MAX_THREADS = 1024

# A task is one integer of three fields: the number of chunks, the chunk, and the slot that runs
# it. A whole job has the team's size in place of a slot.
FIELD_BITS = 20
FIELD = (1 << FIELD_BITS) - 1
WHOLE_JOB = 1 << 3 * FIELD_BITS
ALONE = 1

# The least work worth a thread, in units of one entry of a matrix-vector product.
GRAIN = 8192
_AFFINITY_SECONDS = 0.05
_MOVE_SECONDS = 0.005

_chosen: int | None = None
_available, _available_until = 1, 0.0
_limit = contextvars.ContextVar("thread limit", default=MAX_THREADS)
_open_slots = 0
_worker_ids: list[int] = []
_avoided_core, _avoided_since = -1, 0.0
_current_core = ctypes.PyDLL(None).sched_getcpu if sys.platform == "linux" else None


def get_num_threads() -> int:
    """Return how many threads a large operation uses, the caller's included.

    That is the number given to `set_num_threads`, or else `NUMBA_NUM_THREADS`, or else the number
    of cores that this process may run on.

    >>> get_num_threads() >= 1
    True
    """
    return min(_process_threads(), _limit.get())


@contextlib.contextmanager
def limited_to(count: int) -> Iterator[None]:
    """Let this thread's operations use no more than `count` threads."""
    token = _limit.set(count)
    try:
        yield
    finally:
        _limit.reset(token)


def _process_threads() -> int:
    global _available, _available_until
    if _chosen is not None:
        return _chosen
    if text := os.environ.get("NUMBA_NUM_THREADS"):
        if not text.strip().isdecimal() or int(text) < 1:
            raise ValueError(f"NUMBA_NUM_THREADS is {text!r}, expected a positive integer")
        count = int(text)
    elif hasattr(os, "sched_getaffinity"):
        count = len(os.sched_getaffinity(0))
    else:
        count = os.cpu_count() or 1
    _available, _available_until = min(count, MAX_THREADS), time.monotonic() + _AFFINITY_SECONDS
    return _available


def choose_count(count: int | None) -> int | None:
    """Fix the number of threads, or with None follow the machine. Return the previous choice."""
    global _chosen
    previous, _chosen = _chosen, count
    return previous


def team_size(work: int) -> int:
    """The number of threads that `work` units can keep busy."""
    if work < 2 * GRAIN:
        return 1
    count = _chosen or (_available if time.monotonic() < _available_until else _process_threads())
    return min(count, work // GRAIN, _limit.get())


def job(team: int, chunks: int) -> int:
    """The task that runs a kernel in `chunks` chunks, on slots 0 to `team - 1`."""
    if chunks == 1:
        return ALONE
    if team > _open_slots:
        _start_workers(team)
    if _current_core:
        _keep_workers_off(_current_core())
    return WHOLE_JOB | min(team, chunks) << 2 * FIELD_BITS | chunks


def chunk_count(team: int, work: int, per_thread: int = 16) -> int:
    """Enough chunks for a team to even out its load, but none too small to be worth claiming."""
    return 1 if team == 1 else team * max(1, min(per_thread, work // (team * 2 * GRAIN)))


def split(work: int) -> int:
    """The task for a kernel that needs no workspace."""
    if work < 2 * GRAIN:
        return ALONE
    team = team_size(work)
    return job(team, chunk_count(team, work))


def split_counting(work: int) -> tuple[int, NDArray[np.int64]]:
    """The task for a kernel that counts its output, and room for each chunk's count."""
    task = split(work)
    return task, np.empty(task & FIELD, np.int64)


def _keep_workers_off(core: int) -> None:
    """Let the workers run wherever the caller may, except where it is.

    With every core taken, as by BLAS's spinning threads between a solver's products, Linux wakes a
    worker on the caller's own core, and the two together get no more done than one.
    """
    global _avoided_core, _avoided_since
    # The caller's affinity may change while its core does not.
    pause = _AFFINITY_SECONDS if core == _avoided_core else _MOVE_SECONDS
    if (now := time.monotonic()) > _avoided_since + pause:
        _avoided_core, _avoided_since = core, now
        allowed = os.sched_getaffinity(0)
        with contextlib.suppress(OSError):  # a sandbox may forbid it
            for worker in _worker_ids:
                os.sched_setaffinity(worker, allowed - {core} or allowed)


def _start_workers(team: int) -> None:
    global _open_slots, _avoided_since
    from tensorsmith.kernels import compiler, job_board

    with compiler.compile_lock:
        for slot in range(_open_slots, team):
            serve = job_board.open_slot(slot)
            if slot:
                name, arguments = f"tensorsmith-{slot}", (slot, 0, 0, 0)
                # Where the system allows no more threads, the others take this one's chunks.
                with contextlib.suppress(RuntimeError):
                    worker = threading.Thread(target=serve, args=arguments, name=name, daemon=True)
                    worker.start()
                    _worker_ids.append(worker.native_id or 0)
            _open_slots, _avoided_since = slot + 1, 0.0


def _after_fork() -> None:
    global _open_slots, _available_until
    if _open_slots:
        from tensorsmith.kernels import job_board

        job_board.forget_workers()
    _open_slots, _available_until = 0, 0.0
    _worker_ids.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
