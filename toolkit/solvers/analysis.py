"""The analysis: all that the factorization needs to know of a pattern, whatever the values."""

import collections
from typing import NamedTuple

import numpy as np

from tensorsmith.core.checks import Array
from tensorsmith.kernels.solvers.numeric import factor
from tensorsmith.kernels.solvers.numeric.update import DEPTH
from tensorsmith.kernels.solvers.symbolic import tree
from tensorsmith.kernels.solvers.symbolic.amalgamate import amalgamate, sort_into_fronts
from tensorsmith.kernels.solvers.symbolic.rows import find_rows
from tensorsmith.kernels.task_graph import task_graph
from tensorsmith.solvers.fill import Fill, fill_of, least_fill, multiply_adds
from tensorsmith.solvers.graph import Graph, ints, plain_graph
from tensorsmith.solvers.ordering import Ordering

# A front may hold so many zeros, and this share of its entries more.
_FREE_ZEROS, _SHARE_OF_ZEROS = 90, 0.04
# What an entry of a front and a front itself cost beside the arithmetic, in multiply-adds.
_ENTRY_WORK, _FRONT_WORK = 20, 10_000
# The jobs do not depend on the threads, so that a factor suits any number of them.
_JOBS, _LEAST_JOB_WORK, _SHARED_WORK = 100, 1e6, 1e7
_KEPT_BYTES = 1 << 26


class Rows(NamedTuple):
    """As `find_rows` gives them."""

    in_parents: Array
    entry_starts: Array
    entry_places: Array
    entry_rows: Array


class Analysis(NamedTuple):
    indptr: Array
    indices: Array
    # The unknowns by position.
    order: Array
    # As `kernels/solvers/symbolic` describes them.
    fronts: Array
    borders: Array
    rows: Rows
    # The job of each front, each job's first front, and the records that the jobs start with.
    jobs: Array
    job_starts: Array
    job_records: Array
    factor_tasks: Array
    solve_tasks: Array
    # For one side, if no pivot is delayed: the factor's entries, and the room for updates.
    entries: int
    update_room: int
    multiply_adds: int
    # The same with all else that takes time, and how much of that no number of threads shortens.
    work: float
    critical_work: float

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for each in (*self, *self.rows) if isinstance(each, np.ndarray))


def place_in_workspace(fronts: Array, jobs: Array, sizes: Array) -> tuple[Array, int]:
    """Where each front's block of some size goes, and the room that all need."""
    places, room = np.empty_like(sizes), np.empty(5 * (sizes.size + 1), np.int64)
    return places, tree.place_updates(fronts, jobs, sizes, places, room)


def _merged_into_fronts(graph: Graph, fill: Fill) -> Ordering:
    """The ordering of the unknowns, with a group for each front."""
    groups, (order, group_starts, _) = fill.parents.size, fill.ordering
    fronts, rooms = ints(groups), (ints(3 * groups), np.empty(groups, np.int64))
    sizes = fill.pivots, fill.border_weights
    count = amalgamate(fill.parents, *sizes, _FREE_ZEROS, _SHARE_OF_ZEROS, fronts, *rooms)
    merged = Ordering(ints(graph.vertices.size), np.zeros(count + 1, np.int32))
    room = ints(order.size + count)
    sort_into_fronts(order, graph.weights, group_starts, fronts, graph.vertices, *merged[:2], room)
    return merged


def _table_of(fill: Fill) -> Array:
    fronts = np.empty((fill.parents.size, tree.FRONT), np.int64)
    fronts[:, tree.FIRST], fronts[:, tree.PIVOTS] = fill.ordering.group_starts[:-1], fill.pivots
    fronts[:, tree.BORDER_AT], fronts[:, tree.BORDER] = fill.border_starts[:-1], fill.border_weights
    fronts[:, tree.PARENT] = fill.parents
    tree.link_children(fronts)
    return fronts


def _task_graphs(parents: Array) -> tuple[Array, Array]:
    """The task graphs for factoring and for solving, from each job's parent."""
    count, children, roots = parents.size, np.flatnonzero(parents >= 0), np.flatnonzero(parents < 0)
    above = parents[children]
    before = np.concatenate([children, roots, above + count])
    after = np.concatenate([above, roots + count, children + count])
    return task_graph(count, children, above), task_graph(2 * count, before, after)


def _critical_work(parents: Array, serial_work: Array) -> float:
    paths = [0.0] * (parents.size + 1)
    for job, (parent, own) in enumerate(zip(parents.tolist(), serial_work.tolist(), strict=True)):
        paths[parent] = max(paths[parent], paths[job] + own)
    return paths[-1]


def analyse_afresh(indptr: Array, indices: Array) -> Analysis:
    size, ordering = indptr.size - 1, _merged_into_fronts(*least_fill(indptr, indices))
    fill = fill_of(plain_graph(indptr, indices), ordering)
    fronts, borders = _table_of(fill), fill.borders[: fill.border_starts[-1]].copy()
    lower_entries = (indices.size + size) // 2 + 1
    rows = Rows(ints(borders.size), ints(size + 1), ints(lower_entries), ints(lower_entries))
    rooms = ints(2 * size), np.zeros(size // 64 + 1, np.int64)
    find_rows(indptr, indices, ordering.order, fill.positions, fronts, borders, *rows, *rooms)

    pivots, border = fill.pivots.astype(np.int64), fill.border_weights.astype(np.int64)
    entries, updates = pivots * (pivots + 1) // 2 + pivots * border, border * (border + 1) // 2
    arithmetic = multiply_adds(pivots, border)
    work = arithmetic + _ENTRY_WORK * (entries + updates) + _FRONT_WORK
    total, jobs = float(work.sum()), ints(work.size)
    most = max(total / _JOBS, _LEAST_JOB_WORK)
    count = tree.cut_jobs(fronts, work, most, _SHARED_WORK, jobs, np.empty_like(work))
    job_starts = np.searchsorted(jobs, np.arange(count + 1, dtype=np.int32))
    firsts, lasts = job_starts[:-1], job_starts[1:] - 1
    parents = np.where(fill.parents[lasts] < 0, -1, jobs[fill.parents[lasts]])
    is_shared = (firsts == lasts) & (work[firsts] > _SHARED_WORK)
    records = np.zeros((count, factor.JOB), np.int64)
    records[:, factor.NOW], records[:, factor.LAST] = firsts, lasts
    records[:, factor.IS_SHARED] = is_shared
    fronts[:, tree.UPDATE_AT], update_room = place_in_workspace(fronts, jobs, updates)

    # Of a shared front, one thread takes the windows of pivots, and each takes a piece after them.
    windows = entries[firsts] * np.minimum(pivots[firsts], DEPTH) * 1.5
    job_work = np.add.reduceat(work, firsts)
    serial_work = np.where(is_shared, np.minimum(windows + job_work / 16, job_work), job_work)
    return Analysis(
        indptr,
        indices,
        ordering.order,
        fronts,
        borders,
        rows,
        jobs,
        job_starts,
        records,
        *_task_graphs(parents),
        int(entries.sum()),
        update_room,
        int(arithmetic.sum()),
        total,
        _critical_work(parents, serial_work),
    )


# Newton's method and implicit time steps factor one pattern again and again.
kept: collections.deque[Analysis] = collections.deque(maxlen=1)


def analyse(indptr: Array, indices: Array, earlier: Analysis | None = None) -> Analysis:
    """Analyse a symmetric pattern, or reuse an earlier analysis of it.

    Its rows must be sorted and not empty, and its arrays must not change afterwards.
    """
    for old in filter(None, (earlier, *kept)):
        if np.array_equal(indptr, old.indptr) and np.array_equal(indices, old.indices):
            return old
    analysis = analyse_afresh(indptr, indices)
    if analysis.nbytes <= _KEPT_BYTES:
        kept.append(analysis)
    return analysis
