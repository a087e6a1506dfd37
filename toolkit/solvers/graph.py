"""The graph of a symmetric pattern, in which a vertex may stand for several unknowns."""

from typing import NamedTuple

import numpy as np

from tensorsmith.core.checks import Array
from tensorsmith.kernels.runtime import threads
from tensorsmith.kernels.solvers.ordering.twins import contract_groups, group_twins, hash_neighbours

# Contracting pays only if it leaves less than this share of the vertices.
_WORTH_CONTRACTING = 0.8


def ints(size: int) -> Array:
    return np.empty(size, np.int32)


def inverse_of(order: Array) -> Array:
    positions = ints(order.size)
    positions[order] = np.arange(order.size, dtype=np.int32)
    return positions


class Graph(NamedTuple):
    starts: Array
    neighbours: Array
    # How many unknowns each vertex stands for, and the vertex of each unknown.
    weights: Array
    vertices: Array


def plain_graph(indptr: Array, indices: Array) -> Graph:
    size = indptr.size - 1
    return Graph(indptr, indices, np.ones(size, np.int32), np.arange(size, dtype=np.int32))


def without_twins(graph: Graph) -> Graph:
    """A plain graph with each set of vertices that have the same neighbours merged into one."""
    size, edges = graph.weights.size, graph.neighbours.size
    hashes, groups, next_members = np.empty(size, np.int64), ints(size), ints(size)
    hash_neighbours(threads.split(edges), graph.starts, graph.neighbours, hashes)
    count = group_twins(graph.starts, graph.neighbours, hashes, groups, next_members)
    if count > _WORTH_CONTRACTING * size:
        return graph
    starts, neighbours, weights = ints(count + 1), ints(edges), ints(count)
    room = ints(edges + count)
    edges = contract_groups(*graph[:3], groups, next_members, starts, neighbours, weights, room)
    return Graph(starts, neighbours[:edges], weights, groups)
