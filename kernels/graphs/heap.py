"""Dijkstra's method on a binary heap. It takes over where `stepping.py` gives up."""

from typing import Any

from tensorsmith.kernels.graphs.search import is_settled_before
from tensorsmith.kernels.runtime.launcher import helper, routine
from tensorsmith.kernels.simd import clear

# A heap is its vertices, their distances, and for each vertex its place. Places count from 1, and
# a vertex that is not in the heap has 0.


@helper
def _put(heap: Any, place: int, vertex: int, distance: float) -> None:
    vertices, keys, places = heap
    vertices[place], keys[place], places[vertex] = vertex, distance, place


@helper
def _sift_up(heap: Any, place: int, vertex: int, distance: float) -> None:
    vertices, keys, _ = heap
    while place > 1 and is_settled_before(distance, vertex, keys[place >> 1], vertices[place >> 1]):
        _put(heap, place, vertices[place >> 1], keys[place >> 1])
        place >>= 1
    _put(heap, place, vertex, distance)


@helper
def _remove_first(heap: Any, size: int) -> None:
    """Remove the heap's least vertex.

    The gap sinks to a leaf, which takes no branch that is hard to predict. The last item fills it.
    """
    vertices, keys, places = heap
    first, gap = vertices[1], 1
    while 2 * gap < size:
        left, right = 2 * gap, 2 * gap + 1
        child = left + is_settled_before(keys[right], vertices[right], keys[left], vertices[left])
        _put(heap, gap, vertices[child], keys[child])
        gap = child
    if gap < size:
        _sift_up(heap, gap, vertices[size], keys[size])
    places[first] = 0


@routine
def search_by_heap(graph: Any, origins: Any, distances: Any, predecessors: Any, heap: Any) -> None:
    starts, ends, heads, weights = graph
    vertices, _, places = heap
    clear(places)
    for at in range(origins.size):
        _sift_up(heap, at + 1, origins[at], 0.0)
    size = origins.size
    while size:
        tail = vertices[1]
        _remove_first(heap, size)
        size -= 1
        for edge in range(starts[tail], ends[tail]):
            head, distance = heads[edge], distances[tail] + weights[edge]
            if distance < distances[head]:
                distances[head] = distance
                if predecessors.size:
                    predecessors[head] = tail
                place = places[head]
                if not place:
                    place = size = size + 1
                _sift_up(heap, place, head, distance)
