"""Cutting a job into chunks for a team of threads."""

import numpy as np
from numpy.typing import NDArray

from tensorsmith.kernels.runtime import thread_count, workers
from tensorsmith.kernels.runtime.board import BRIEF, FIELD, FIELD_BITS, WHOLE_JOB

ALONE = 1

# The least work worth a thread, in units of one entry of a matrix-vector product.
GRAIN = 8192
_BRIEF_GRAINS = 12


def team_size(work: int) -> int:
    """The number of threads that `work` units can keep busy."""
    if work < 2 * GRAIN:
        return 1
    return min(thread_count.current(), work // GRAIN)


def job(team: int, chunks: int) -> int:
    """The task that runs a kernel in `chunks` chunks, on slots 0 to `team - 1`."""
    if chunks == 1:
        return ALONE
    workers.prepare(team)
    return WHOLE_JOB | min(team, chunks) << 2 * FIELD_BITS | chunks


def team_of(task: int) -> int:
    return max(1, task >> 2 * FIELD_BITS & FIELD)


def chunk_count(team: int, work: int, per_thread: int = 16) -> int:
    """Enough chunks for a team to even out its load, but none too small to be worth claiming."""
    return 1 if team == 1 else team * max(1, min(per_thread, work // (team * 2 * GRAIN)))


def split(work: int) -> int:
    """The task for a kernel that needs no workspace."""
    if work < 2 * GRAIN:
        return ALONE
    team = team_size(work)
    task = job(team, chunk_count(team, work))
    return task | BRIEF if team > 1 and work < _BRIEF_GRAINS * GRAIN else task


def for_each_chunk(task: int, *shape: int) -> NDArray[np.int64]:
    """Room for what each chunk of a task reports."""
    return np.empty((task & FIELD, *shape), np.int64)
