"""The fill that an ordering causes, and the choice among orderings by it."""

from typing import Any, NamedTuple

import numpy as np

from tensorsmith.core import memory
from tensorsmith.core.checks import Array
from tensorsmith.kernels.runtime.stoppable import launch_stoppable, new_stop_word
from tensorsmith.kernels.solvers.symbolic.borders import find_borders
from tensorsmith.solvers.graph import Graph, ints, inverse_of, plain_graph, without_twins
from tensorsmith.solvers.ordering import Ordering, band_ordering, order_vertices
from tensorsmith.sparse.arrays import INT32

# With so many multiply-adds for each edge, factoring takes several times as long as ordering.
_SECOND_ORDERING_ABOVE = 30_000


def multiply_adds(pivots: Any, borders: Any) -> Any:
    """The multiply-adds of one side of each front."""
    pivots = pivots.astype(np.float64)
    return pivots * (pivots * pivots / 6 + borders * (pivots + borders) / 2)


class Fill(NamedTuple):
    """For each group: its parent, its pivots and its border, the last two counted in unknowns."""

    ordering: Ordering
    positions: Array
    parents: Array
    pivots: Array
    border_weights: Array
    border_starts: Array
    borders: Array

    def multiply_adds(self) -> float:
        return float(multiply_adds(self.pivots, self.border_weights).sum())


def fill_of(graph: Graph, ordering: Ordering) -> Fill:
    (order, starts, _), edges = ordering, graph.neighbours.size
    size, groups = order.size, starts.size - 1
    positions, weights, pivots = inverse_of(order), graph.weights, np.diff(starts)
    if size < graph.vertices.size:
        weights = weights[order]
        pivots = np.add.reduceat(weights, starts[:-1], dtype=np.int32)
    found = ints(groups), ints(groups), np.empty(groups + 1, np.int64)
    arguments = graph.starts, graph.neighbours, order, positions, weights, starts, *found
    room, stop, capacity = ints(2 * (size + groups)), new_stop_word(), 2 * edges + 8 * size
    while True:
        borders = memory.allocate((capacity,), INT32)
        done = launch_stoppable(capacity, stop, find_borders, *arguments, borders, room, stop)
        if done == groups:
            parents, border_weights, border_starts = found
            return Fill(
                ordering, positions, parents, pivots, border_weights, border_starts, borders
            )
        capacity *= 4


def least_fill(indptr: Array, indices: Array) -> tuple[Graph, Fill]:
    """The graph of a symmetric pattern, and the fill of the best ordering that was tried.

    The rows must be sorted and not empty.
    """
    graph = plain_graph(indptr, indices)
    if ordering := band_ordering(indptr, indices):
        return graph, fill_of(graph, ordering)
    graph = without_twins(graph)
    fill = fill_of(graph, order_vertices(graph))
    if fill.multiply_adds() > _SECOND_ORDERING_ABOVE * graph.neighbours.size:
        ordering = order_vertices(graph, dissects=not fill.ordering.is_dissected, any_graph=True)
        fill = min(fill, fill_of(graph, ordering), key=Fill.multiply_adds)
    return graph, fill
