"""Shortest paths from many origins."""

import math
from typing import NamedTuple

import numpy as np

from tensorsmith.core import memory
from tensorsmith.core.checks import Array, UnsuitableError
from tensorsmith.kernels.graphs import paths
from tensorsmith.kernels.graphs.search import NO_VERTEX
from tensorsmith.kernels.graphs.stepping import BATCH
from tensorsmith.kernels.graphs.undirected import join_directions
from tensorsmith.kernels.runtime import threads
from tensorsmith.kernels.runtime.stoppable import launch_stoppable, new_stop_word
from tensorsmith.sparse.arrays import INT32, INT32_MAX
from tensorsmith.sparse.formats.csr import Csr

_FLOAT64, _BYTE = np.dtype(np.float64), np.dtype(np.uint8)
# What a search spends on an edge, in the units of `threads.GRAIN`.
_EDGE_WORK = 8
_CHUNKS_PER_THREAD, _SAMPLE = 64, 256


class Graph(NamedTuple):
    """As `kernels/graphs/search.py` describes it."""

    starts: Array
    ends: Array
    heads: Array
    weights: Array


def _both_directions(rows: Csr) -> Graph:
    transposed, size = rows.transpose(), rows.shape[0]
    pairs = zip(rows.arrays(), transposed.arrays(), strict=True)
    if all(np.array_equal(*pair) for pair in pairs):
        return Graph(rows.indptr[:-1], rows.indptr[1:], rows.indices, rows.data)
    starts, ends = rows.indptr + transposed.indptr, memory.allocate((size,), INT32)
    heads, weights = (memory.allocate((2 * rows.nnz,), dtype) for dtype in (INT32, _FLOAT64))
    task = threads.split(4 * rows.work)
    places = memory.allocate((threads.team_of(task), size), INT32, zeroed=True)
    join_directions(
        task, *rows.arrays(), *transposed.arrays(), starts, ends, heads, weights, places
    )
    return Graph(starts[:-1], ends, heads, weights)


class Searcher:
    """Searches on a square matrix of float64, whose entries are the edges, stored zeros too."""

    def __init__(self, rows: Csr, is_directed: bool, is_weighted: bool) -> None:
        if max(2 * rows.nnz, rows.shape[0] + 2 * BATCH) >= INT32_MAX:
            raise UnsuitableError("a very large graph")
        rows.check()
        if np.fmin.reduce(rows.data, initial=0) < 0:
            raise UnsuitableError("a weight is negative")
        rows = rows.with_index_dtype(INT32)
        own = Graph(rows.indptr[:-1], rows.indptr[1:], rows.indices, rows.data)
        self._graph = own if is_directed else _both_directions(rows)
        self._is_weighted, self._size = is_weighted, rows.shape[0]
        sample = rows.data[:: 1 + rows.nnz // _SAMPLE]
        sample = np.sort(sample[(sample > 0) & (sample < math.inf)])
        self._usual_weight = float(sample[len(sample) // 2]) if len(sample) else 1.0

    def from_each(self, origins: Array, limit: float, traced: bool) -> tuple[Array, Array]:
        """A row of distances for each origin, and if `traced` one of predecessors."""
        return self._search(origins.reshape(-1, 1), limit, traced)

    def from_nearest(self, origins: Array, limit: float, traced: bool) -> tuple[Array, ...]:
        """One such row for all. If `traced`, also the origin that each vertex is reached from."""
        distinct = np.unique(origins)
        distances, predecessors = self._search(distinct.reshape(1, -1), limit, traced)
        nearest = np.full(predecessors.size, NO_VERTEX, INT32)
        if traced:
            nearest[distinct] = distinct
            paths.trace_origins(predecessors, nearest)
        return distances[0], predecessors[0], nearest

    def _search(self, origins: Array, limit: float, traced: bool) -> tuple[Array, Array]:
        graph, size, (count, per_search) = self._graph, self._size, origins.shape
        memory.require(count * size * (12 if traced else 8), "the table of distances")
        distances = memory.allocate((count, size), _FLOAT64)
        predecessors = memory.allocate((count, size if traced else 0), INT32)
        work = _EDGE_WORK * count * (len(graph.heads) + size)
        team = min(threads.team_size(work), count)
        task = threads.job(team, min(count, threads.chunk_count(team, work, _CHUNKS_PER_THREAD)))
        stop = new_stop_word()
        searches = origins, per_search, distances, predecessors, stop
        room = max(size, int((graph.ends - graph.starts).max())) + 2 * BATCH
        if self._is_weighted:
            lists = (paths.INT_LISTS, INT32), (paths.REAL_LISTS, _FLOAT64), (1, _BYTE)
            workspaces = [memory.allocate((team, each, room), dtype) for each, dtype in lists]
            settings = math.nextafter(limit, math.inf), self._usual_weight, room, *workspaces
            launch_stoppable(work, stop, paths.search_weighted, task, *graph, *searches, *settings)
        else:
            own = int(min(limit, size)), room, memory.allocate((team, 2, room), INT32)
            launch_stoppable(work, stop, paths.search_unweighted, task, *graph[:3], *searches, *own)
        return distances, predecessors
