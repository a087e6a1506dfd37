"""Shortest paths with no heap, in the manner of Meyer and Sanders' delta-stepping.

A vertex is *active* from when its distance falls until its edges are scanned. Each round scans
those within a *width* of the nearest, in any order, and the width adapts to take about a quarter of
them. A few vertices are scanned twice, but few branches depend on a distance, and loads overlap.

Distances do not depend on the order, to the last bit. Nor do predecessors, if every edge of a
shortest path adds to its length.
"""

import math
from typing import Any

from tensorsmith.kernels.graphs.search import NO_VERTEX, is_settled_before
from tensorsmith.kernels.runtime.launcher import helper
from tensorsmith.kernels.simd import clear, prefetch

# The edges of a round are relaxed about this many at a time.
BATCH = 512
_SHARE, _WIDER, _NARROWER, _LEAST_WIDTH = 4, 1.2, 0.85, 1e-6
# Past this many looks at each edge and vertex, a heap is faster.
_MOST_LOOKS = 16
_AHEAD = 4


@helper
def _split(distances: Any, bound: float, active: Any, count: int, near: Any, keys: Any) -> Any:
    """Move the active within a bound to `near`. Gives their number, and the least of the others."""
    for at in range(count):
        keys[at] = distances[active[at]]
    taken, least = 0, math.inf
    for at in range(count):
        is_near = keys[at] <= bound
        near[taken] = active[at - taken] = active[at]
        taken += is_near
        least = min(least, math.inf if is_near else keys[at])
    return taken, least


@helper
def _keep_promising(offers: Any, count: int, distances: Any, keys: Any, with_ties: bool) -> int:
    """Keep the offers that would shorten a distance, or `with_ties` match it. Returns how many.

    An offer is a path to a head, by an edge from a tail.
    """
    heads, lengths, tails = offers
    for at in range(count):
        keys[at] = distances[heads[at]]
    kept = 0
    for at in range(count):
        length = lengths[at]
        heads[kept], lengths[kept] = heads[at], length
        if with_ties:
            tails[kept] = tails[at]
            kept += length <= keys[at]
        else:
            kept += length < keys[at]
    return kept


@helper
def _offer_predecessor(distances: Any, predecessors: Any, tail: int, head: int, new: float) -> bool:
    """Make `tail` the predecessor of `head` if it is the better one, before the distance changes.

    Returns False for an edge that adds nothing to the length of a path.
    """
    old, rival = distances[head], predecessors[head]
    if new < old or (
        new == old
        and rival != NO_VERTEX
        and is_settled_before(distances[tail], tail, distances[rival], rival)
    ):
        predecessors[head] = tail
    return bool(new > old or new != distances[tail] or head == tail)


@helper
def search_by_steps(
    graph: Any, origins: Any, distances: Any, predecessors: Any, usual_weight: float, room: Any
) -> bool:
    """False if it has given up."""
    starts, ends, heads, weights = graph
    active, near, keys, is_active, offers = room
    offered_heads, lengths, tails = offers
    clear(is_active)
    for at in range(origins.size):
        active[at], is_active[origins[at]] = origins[at], 1
    count, least, width = origins.size, 0.0, usual_weight / _SHARE
    looks_left, with_ties = _MOST_LOOKS * (heads.size + distances.size), predecessors.size > 0
    while count:
        looks_left -= count
        if looks_left < 0:
            return False
        taken, least = _split(distances, least + width, active, count, near, keys)
        if taken * _SHARE < count or taken < min(count, _SHARE):
            width *= _WIDER
        elif taken >= _SHARE:
            width = max(width * _NARROWER, usual_weight * _LEAST_WIDTH)
        count, done = count - taken, 0
        while done < taken:
            offered = 0
            while done < taken and offered < BATCH:
                later = starts[near[min(done + _AHEAD, taken - 1)]]
                prefetch(heads, later)
                prefetch(weights, later)
                tail, done = near[done], done + 1
                is_active[tail], distance = 0, distances[tail]
                for edge in range(starts[tail], ends[tail]):
                    offered_heads[offered], lengths[offered] = heads[edge], distance + weights[edge]
                    tails[offered] = tail
                    offered += 1
            looks_left -= offered
            for at in range(_keep_promising(offers, offered, distances, keys, with_ties)):
                head, length = offered_heads[at], lengths[at]
                if with_ties and not _offer_predecessor(
                    distances, predecessors, tails[at], head, length
                ):
                    return False
                if length < distances[head]:
                    distances[head], least = length, min(least, length)
                    active[count] = head
                    count += 1 - is_active[head]
                    is_active[head] = 1
    return True
