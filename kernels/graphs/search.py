"""What the searches for shortest paths share.

A graph is `starts`, `ends`, `heads` and `weights`: vertex u has the edges from `starts[u]` to
`ends[u]`. It is sound, and no weight is negative. A search fills one row of `distances`, and of
`predecessors` unless that is empty.

Dijkstra's method settles the nearest vertex first, and SciPy's the larger of two that are equally
near. A predecessor is the first to be settled of those that lie on a shortest path.
"""

from typing import Any

from tensorsmith.kernels.runtime.launcher import helper
from tensorsmith.kernels.simd import window

NO_VERTEX = -9999


@helper
def is_settled_before(distance: float, vertex: int, other_distance: float, other: int) -> bool:
    return (distance < other_distance) | ((distance == other_distance) & (vertex > other))


@helper
def row_of(table: Any, number: int, size: int) -> Any:
    """An empty table has empty rows."""
    return window(table, number * size, size) if table.size else table


@helper
def start_search(origins: Any, beyond: float, distances: Any, predecessors: Any) -> None:
    """`beyond` is the least distance that is too far."""
    for vertex in range(distances.size):
        distances[vertex] = beyond
    for vertex in range(predecessors.size):
        predecessors[vertex] = NO_VERTEX
    for at in range(origins.size):
        distances[origins[at]] = 0.0
