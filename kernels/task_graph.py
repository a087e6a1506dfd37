"""Tasks that wait for each other, within one launch of a kernel.

Every chunk of the launch claims ready tasks until none is left, so one thread alone runs them all.
A task may come in pieces, which threads claim one by one. Whoever finishes the last piece either
offers more pieces of the same task, or completes it and so releases those that wait for it.

The newest ready task is claimed first, which walks a tree depth first.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tensorsmith.kernels.runtime.job_board import native
from tensorsmith.kernels.runtime.launcher import helper, routine
from tensorsmith.kernels.runtime.stoppable import STOP
from tensorsmith.kernels.simd import atomic_add, atomic_exchange, atomic_read

NO_TASK = -1

# A graph is one array of words. It starts with the word that stops it.
_LOCK, _NEWEST, _INCOMPLETE, _HEADER = STOP + 1, STOP + 2, STOP + 3, 8
# Then each task has a record, and at the end lie the lists of those that wait for each.
_WAITING, _PIECES, _CLAIMED, _UNFINISHED, _OLDER, _FOLLOWERS, _FOLLOWERS_END = range(7)
_RECORD = 8
_SPINS = 256


def task_graph(count: int, before: NDArray[Any], after: NDArray[Any]) -> NDArray[np.int64]:
    """Build the graph for one launch, in which task `after[i]` waits for task `before[i]`."""
    lists = _HEADER + _RECORD * count
    graph = np.zeros(lists + len(after), np.int64)
    records = graph[_HEADER:lists].reshape(count, _RECORD)
    followers = np.bincount(before, minlength=count)
    records[:, _FOLLOWERS_END] = lists + np.cumsum(followers)
    records[:, _FOLLOWERS] = records[:, _FOLLOWERS_END] - followers
    graph[lists:] = after[np.argsort(before, kind="stable")]
    records[:, _WAITING] = np.bincount(after, minlength=count)
    records[:, _PIECES] = records[:, _UNFINISHED] = 1
    ready = np.append(np.flatnonzero(records[:, _WAITING] == 0), NO_TASK)
    records[ready[:-1], _OLDER] = ready[1:]
    graph[_NEWEST], graph[_INCOMPLETE] = ready[0], count
    return graph


@helper
def _lock(graph: Any) -> None:
    while atomic_exchange(graph, _LOCK, 1):
        spins = 0
        while atomic_read(graph, _LOCK):
            spins += 1
            if spins > _SPINS:  # its holder may have lost its core
                native.yield_core()


@routine
def offer(graph: Any, task: int, pieces: int) -> None:
    """Make pieces 0 to `pieces - 1` of a task ready. It has at least one."""
    record = _HEADER + _RECORD * task
    _lock(graph)
    graph[record + _PIECES] = graph[record + _UNFINISHED] = pieces
    graph[record + _CLAIMED], graph[record + _OLDER] = 0, graph[_NEWEST]
    atomic_exchange(graph, _NEWEST, task)
    atomic_exchange(graph, _LOCK, 0)


@routine
def claim(graph: Any) -> tuple[int, int]:
    """Wait for a task and one of its pieces. The task is NO_TASK at the end, or after a stop."""
    spins = 0
    while atomic_read(graph, _INCOMPLETE) and not atomic_read(graph, STOP):
        if atomic_read(graph, _NEWEST) == NO_TASK:
            spins += 1
            if spins > _SPINS:
                native.yield_core()
            continue
        _lock(graph)
        task, piece = graph[_NEWEST], 0
        if task != NO_TASK:
            record = _HEADER + _RECORD * task
            piece = graph[record + _CLAIMED]
            graph[record + _CLAIMED] = piece + 1
            if piece + 1 == graph[record + _PIECES]:
                atomic_exchange(graph, _NEWEST, graph[record + _OLDER])
        atomic_exchange(graph, _LOCK, 0)
        if task != NO_TASK:
            return task, piece
    return NO_TASK, 0


@helper
def finishes_last(graph: Any, task: int) -> bool:
    """Report a piece as finished. True if no other of those offered is left."""
    return bool(atomic_add(graph, _HEADER + _RECORD * task + _UNFINISHED, -1) == 1)


@helper
def complete(graph: Any, task: int) -> None:
    record = _HEADER + _RECORD * task
    for at in range(graph[record + _FOLLOWERS], graph[record + _FOLLOWERS_END]):
        if atomic_add(graph, _HEADER + _RECORD * graph[at] + _WAITING, -1) == 1:
            offer(graph, graph[at], 1)
    atomic_add(graph, _INCOMPLETE, -1)
