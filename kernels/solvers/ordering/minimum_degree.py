"""Approximate minimum degree, by the method of Amestoy, Davis and Duff, on parts with a halo.

Each step eliminates a variable of the least degree, which makes an element of its neighbours.
Only their degrees change. Each is bounded by a sum over its elements, of the weight that an
element has outside the new one.
"""

from typing import Any

from tensorsmith.kernels.partition import carve
from tensorsmith.kernels.runtime.launcher import helper, kernel, my_share
from tensorsmith.kernels.runtime.signature import BytesOut, Ints, IntsOut, Words
from tensorsmith.kernels.runtime.stoppable import STOP
from tensorsmith.kernels.simd import atomic_read, window
from tensorsmith.kernels.solvers.ordering.buckets import (
    empty_buckets,
    insert,
    least_key,
    pop,
    remove,
)
from tensorsmith.kernels.solvers.ordering.dissect import COUNT, EDGES, FIRST, PART
from tensorsmith.kernels.solvers.ordering.graph import NONE, Graph, fill
from tensorsmith.kernels.solvers.ordering.quotient import (
    ABSORBED,
    LIVE,
    QUOTIENT_ARRAYS,
    compact_elements,
    join_members,
    quotient_of_part,
)
from tensorsmith.kernels.status import OK

_HASHES = 1024
# Marks are 32 bits wide, and one step raises them by at most twice the weight of all variables.
_HIGHEST_STAMP = 1 << 30


def minimum_degree_room(count: int, edges: int, vertices: int, weight: int) -> int:
    """The workspace for a part, in a graph of so many vertices and so much weight."""
    most = min(count + edges, vertices)
    buckets = 2 * (count + weight + 1)
    lists = 4 * edges + most
    return vertices + buckets + count + 2 * _HASHES + 1 + QUOTIENT_ARRAYS * most + lists


@helper
def _gather(graph: Any, buckets: Any, start: int, stop: int, end: int) -> int:
    """Add to the new element those of a list's variables that it lacks."""
    for at in range(start, stop):
        variable = graph.lists[at]
        weight = graph.weights[variable]
        if weight > 0:
            graph.weights[variable], graph.lists[end] = -weight, variable
            end += 1
            if variable < graph.inner:
                remove(buckets, variable)
    return end


@helper
def _make_element(graph: Any, buckets: Any, pivot: int, end: int) -> int:
    """List the pivot's neighbours from `end`, absorbing its elements. Returns the new end."""
    start = graph.starts[pivot]
    middle = start + graph.element_counts[pivot]
    for at in range(start, middle):
        element = graph.lists[at]
        if graph.marks[element] != ABSORBED:
            first, graph.marks[element] = graph.starts[element], ABSORBED
            end = _gather(graph, buckets, first, first + graph.lengths[element], end)
    return _gather(graph, buckets, middle, start + graph.lengths[pivot], end)


@helper
def _weigh_outsides(graph: Any, clique: Any, stamp: int) -> None:
    """Mark each element that meets the clique with `stamp` plus its weight outside of it."""
    for member in range(clique.size):
        variable = clique[member]
        start, negated = graph.starts[variable], graph.weights[variable]
        for at in range(start, start + graph.element_counts[variable]):
            element = graph.lists[at]
            mark = graph.marks[element]
            whole = mark if mark >= stamp else graph.degrees[element] + stamp
            graph.marks[element] = ABSORBED if mark == ABSORBED else whole + negated


@helper
def _prune(graph: Any, variable: int, pivot: int, stamp: int) -> tuple[int, int]:
    """Replace in a list what the new element covers. Returns the weight outside it, and a hash."""
    lists, start = graph.lists, graph.starts[variable]
    middle, end = start + graph.element_counts[variable], start
    outside = checksum = 0
    for at in range(start, middle):
        element = lists[at]
        mark = graph.marks[element]
        is_kept = mark > stamp
        lists[end], graph.marks[element] = element, mark * is_kept
        end += is_kept
        outside += (mark - stamp) * is_kept
        checksum += element * is_kept
    elements_end = end
    for at in range(middle, start + graph.lengths[variable]):
        other = lists[at]
        is_kept = graph.weights[other] > 0
        lists[end] = other
        end += is_kept
        outside += graph.weights[other] * is_kept
        checksum += other * is_kept
    # There is room, since the pivot or one of its elements has left the list.
    lists[end] = lists[elements_end]
    lists[elements_end] = pivot
    graph.element_counts[variable] = elements_end + 1 - start
    graph.lengths[variable] = end + 1 - start
    return outside, checksum


@helper
def _merge_twins(graph: Any, first: int, stamp: int) -> int:
    """Merge the variables of one hash that have equal lists.

    Returns a stamp that is still unused.
    """
    links, lists = graph.hash_links, graph.lists
    while first != NONE and links[first] != NONE:
        start, length = graph.starts[first], graph.lengths[first]
        for at in range(start, start + length):
            graph.marks[lists[at]] = stamp
        earlier, other = first, links[first]
        while other != NONE:
            at, end = graph.starts[other], graph.starts[other] + length
            if graph.lengths[other] == length:
                while at < end and graph.marks[lists[at]] == stamp:
                    at += 1
            if at == end:
                graph.weights[first] += graph.weights[other]
                graph.weights[other], links[earlier] = 0, links[other]
                join_members(graph, first, other)
            else:
                earlier = other
            other = links[other]
        first, stamp = links[first], stamp + 1
    return stamp


@helper
def _update_lists(graph: Any, clique: Any, pivot: int, stamp: int, heads: Any, used: Any) -> int:
    """Prune the clique's lists and hash them. Returns how many hashes are now `used`."""
    count_used = 0
    for member in range(clique.size):
        variable = clique[member]
        outside, checksum = _prune(graph, variable, pivot, stamp)
        if variable >= graph.inner:
            continue
        if outside == 0:  # eliminating it too causes no more fill
            graph.weights[variable] = 0
            join_members(graph, pivot, variable)
            continue
        graph.degrees[variable] = min(graph.degrees[variable], outside)
        key = checksum % _HASHES
        head = heads[key]
        graph.hash_links[variable], heads[key] = head, variable
        used[count_used] = key
        count_used += head == NONE
    return count_used


@helper
def _finish_element(graph: Any, buckets: Any, clique: Any, pivot: int, left: int, key: int) -> int:
    """Give the clique's variables their new degrees. Returns the least key that may be in use."""
    size = count = 0
    for member in range(clique.size):
        variable = clique[member]
        clique[count] = variable
        count += graph.weights[variable] != 0
        size -= graph.weights[variable]
    for member in range(count):
        variable = clique[member]
        weight = graph.weights[variable] = -graph.weights[variable]
        if variable < graph.inner:
            degree = graph.degrees[variable] = min(graph.degrees[variable] + size, left) - weight
            insert(buckets, variable, degree)
            key = min(key, degree)
    graph.lengths[pivot], graph.degrees[pivot], graph.marks[pivot] = count, size, LIVE
    return key


@kernel
def order_by_degree(
    task: int,
    starts: Ints,
    neighbours: Ints,
    weights: Ints,
    total_weight: int,
    order: IntsOut,
    positions: Ints,
    begins_group: BytesOut,
    parts: Words,
    rooms: IntsOut,
    room_size: int,
    stop: Words,
) -> int:
    """A chunk orders one part, and marks where each group with one pattern of fill begins."""
    chunk, _, slot = my_share(task)
    part, room = window(parts, PART * chunk, PART), window(rooms, slot * room_size, room_size)
    first, inner = part[FIRST], part[COUNT]
    halo_numbers, room = carve(room, weights.size)
    bucket_room, room = carve(room, 2 * (inner + total_weight + 1))
    pivots, room = carve(room, inner)
    heads, room = carve(room, _HASHES)
    used_hashes, room = carve(room, _HASHES + 1)
    whole = Graph(starts, neighbours, weights, window(weights, 0, 0))
    own, most = window(order, first, inner), min(inner + part[EDGES], weights.size)
    graph, count, base = quotient_of_part(whole, own, positions, first, halo_numbers, most, room)

    left = 0
    for variable in range(count):
        left += graph.weights[variable]
    buckets = empty_buckets(bucket_room, inner, left + 1)
    for variable in range(inner):
        insert(buckets, variable, graph.degrees[variable])
    fill(heads, NONE)

    end, stamp, largest, key, steps, done = base, LIVE + 1, 0, 0, 0, 0
    while done < inner and not atomic_read(stop, STOP):
        key = least_key(buckets, key)
        pivot = pop(buckets, key)
        if end + count > graph.lists.size:
            end = compact_elements(graph, window(pivots, 0, steps), base)
        if stamp > _HIGHEST_STAMP:
            for variable in range(count):
                graph.marks[variable] = min(graph.marks[variable], LIVE)
            stamp = LIVE + 1

        graph.weights[pivot] = 0
        clique = window(graph.lists, end, _make_element(graph, buckets, pivot, end) - end)
        _weigh_outsides(graph, clique, stamp)
        hashes = _update_lists(graph, clique, pivot, stamp, heads, used_hashes)
        stamp += largest + 1
        for at in range(hashes):
            stamp = _merge_twins(graph, heads[used_hashes[at]], stamp)
            heads[used_hashes[at]] = NONE

        member = pivot
        while True:
            own[done], begins_group[first + done] = graph.originals[member], member == pivot
            left -= weights[own[done]]
            member, done = graph.next_members[member], done + 1
            if member == pivot:
                break
        key = _finish_element(graph, buckets, clique, pivot, left, key)
        graph.starts[pivot], pivots[steps] = end, pivot
        end, steps = end + graph.lengths[pivot], steps + 1
        largest = max(largest, graph.degrees[pivot])
    return OK
