"""Searches from many origins, which the threads share. `search.py` describes their arguments.

Each search starts from `per_search` distinct origins. Both kernels watch `stop`.
"""

import math

from tensorsmith.kernels.graphs.heap import search_by_heap
from tensorsmith.kernels.graphs.search import NO_VERTEX, row_of, start_search
from tensorsmith.kernels.graphs.stepping import search_by_steps
from tensorsmith.kernels.partition import carve, even_share
from tensorsmith.kernels.runtime.launcher import kernel, my_share
from tensorsmith.kernels.runtime.signature import (
    BytesOut,
    Ints,
    IntsOut,
    Reals,
    RealsOut,
    WordsOut,
)
from tensorsmith.kernels.runtime.stoppable import STOP
from tensorsmith.kernels.simd import atomic_read, choose, prefetch, window
from tensorsmith.kernels.status import OK

# Each slot has so many lists of integers and of floats, and one of bytes. Each has `room` items,
# which is more than the vertices, and more than a batch of edges and the largest degree together.
INT_LISTS, REAL_LISTS = 4, 2
_UNSEEN = 2**31 - 1
_AHEAD = 4


@kernel
def search_weighted(
    task: int,
    starts: Ints,
    ends: Ints,
    heads: Ints,
    weights: Reals,
    origins: Ints,
    per_search: int,
    distances: RealsOut,
    predecessors: IntsOut,
    stop: WordsOut,
    beyond: float,
    usual_weight: float,
    room: int,
    ints: IntsOut,
    reals: RealsOut,
    flags: BytesOut,
) -> int:
    chunk, chunks, slot = my_share(task)
    first, last = even_share(origins.size // per_search, chunk, chunks)
    graph, size = (starts, ends, heads, weights), starts.size
    active, rest = carve(row_of(ints, slot, INT_LISTS * room), room)
    near, rest = carve(rest, room)
    offered_heads, tails = carve(rest, room)
    keys, lengths = carve(row_of(reals, slot, REAL_LISTS * room), room)
    lists = active, near, keys, window(flags, slot * room, size), (offered_heads, lengths, tails)
    needs_heap = False
    for number in range(first, last):
        if atomic_read(stop, STOP):
            break
        own = row_of(origins, number, per_search)
        found, before = row_of(distances, number, size), row_of(predecessors, number, size)
        if not needs_heap:
            start_search(own, beyond, found, before)
            needs_heap = not search_by_steps(graph, own, found, before, usual_weight, lists)
        if needs_heap:
            start_search(own, beyond, found, before)
            search_by_heap(graph, own, found, before, (active, keys, window(near, 0, size)))
        for vertex in range(size if beyond < math.inf else 0):
            found[vertex] = math.inf if found[vertex] == beyond else found[vertex]
    return OK


@kernel
def search_unweighted(
    task: int,
    starts: Ints,
    ends: Ints,
    heads: Ints,
    origins: Ints,
    per_search: int,
    distances: RealsOut,
    predecessors: IntsOut,
    stop: WordsOut,
    deepest: int,
    room: int,
    ints: IntsOut,
) -> int:
    """Breadth first. A slot has two lists."""
    chunk, chunks, slot = my_share(task)
    first, last = even_share(origins.size // per_search, chunk, chunks)
    size = starts.size
    queue, levels = carve(row_of(ints, slot, 2 * room), room)
    for number in range(first, last):
        if atomic_read(stop, STOP):
            break
        own, before = row_of(origins, number, per_search), row_of(predecessors, number, size)
        for vertex in range(size):
            levels[vertex] = _UNSEEN
        for vertex in range(before.size):
            before[vertex] = NO_VERTEX
        for at in range(own.size):
            queue[at], levels[own[at]] = own[at], 0
        done, count, level = 0, own.size, 0
        while done < count and level < deepest:
            level, level_end = level + 1, count
            for at in range(done, level_end):
                prefetch(heads, starts[queue[min(at + _AHEAD, count - 1)]])
                tail = queue[at]
                for edge in range(starts[tail], ends[tail]):
                    head = heads[edge]
                    old = levels[head]
                    queue[count], levels[head] = head, min(old, level)
                    count += old == _UNSEEN
                    if before.size:
                        before[head] = max(before[head], choose(old >= level, tail, NO_VERTEX))
            done = level_end
        found = row_of(distances, number, size)
        for vertex in range(size):
            found[vertex] = math.inf if levels[vertex] == _UNSEEN else levels[vertex]
    return OK


@kernel
def trace_origins(predecessors: Ints, origins: IntsOut) -> int:
    """Give each vertex the origin that its path starts from.

    On entry, `origins` holds each origin's own number, and NO_VERTEX for the other vertices.
    """
    for vertex in range(origins.size):
        known = vertex
        while origins[known] == NO_VERTEX and predecessors[known] != NO_VERTEX:
            known = predecessors[known]
        on_the_way = vertex
        while on_the_way != known:
            origins[on_the_way] = origins[known]
            on_the_way = predecessors[on_the_way]
    return OK
