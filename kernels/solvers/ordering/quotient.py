"""The quotient graph, in which eliminated vertices are elements: cliques that are only listed.

A variable's list names its elements, and then the variables that no element joins it to. Lists of
variables only shrink. Those of elements follow them, in the order of their making.

The halo is the variables outside the part. They count in degrees, but are never eliminated.
"""

from typing import Any, NamedTuple

from tensorsmith.kernels.partition import carve
from tensorsmith.kernels.runtime.launcher import helper
from tensorsmith.kernels.simd import clear, window, within
from tensorsmith.kernels.solvers.ordering.graph import NONE, fill

# An element's mark. Any other is at least LIVE.
ABSORBED, LIVE = 0, 1
QUOTIENT_ARRAYS = 9


class Quotient(NamedTuple):
    # The variables of the part come first, and then the halo.
    inner: int
    lists: Any
    starts: Any
    lengths: Any
    element_counts: Any
    # Of a variable, 0 once it is merged or eliminated, and negated while it is in the new element.
    weights: Any
    # A bound on the weight of a variable's neighbours, or the weight of an element's variables.
    degrees: Any
    marks: Any
    # Rings of the vertices that will be eliminated together.
    next_members: Any
    originals: Any
    hash_links: Any


@helper
def _list_neighbours(whole: Any, positions: Any, first: int, halo_numbers: Any, graph: Any) -> int:
    """List the inner variables' neighbours, and number the halo. Returns the count of variables."""
    count, end, originals = graph.inner, 0, graph.originals
    for vertex in range(graph.inner):
        original, degree = originals[vertex], 0
        graph.starts[vertex] = end
        for at in range(whole.starts[original], whole.starts[original + 1]):
            neighbour = whole.neighbours[at]
            other = positions[neighbour] - first
            if other == vertex or whole.weights[neighbour] == 0:
                continue
            if not within(other, graph.inner):
                # The numbers are never cleared, so one counts only if it leads back.
                other = halo_numbers[neighbour]
                if not within(other, count) or originals[other] != neighbour:
                    other = halo_numbers[neighbour] = count
                    originals[other], graph.lengths[other] = neighbour, 0
                    count += 1
                graph.lengths[other] += 1
            graph.lists[end] = other
            end, degree = end + 1, degree + whole.weights[neighbour]
        graph.lengths[vertex], graph.degrees[vertex] = end - graph.starts[vertex], degree
    return int(count)


@helper
def quotient_of_part(
    whole: Any, vertices: Any, positions: Any, first: int, halo_numbers: Any, most: int, room: Any
) -> tuple[Quotient, int, int]:
    """Build a part's quotient graph, of at most `most` variables.

    Also returns the number of variables, and where their lists end.

    Vertices of weight 0 are left out of the halo.
    """
    starts, room = carve(room, most)
    lengths, room = carve(room, most)
    element_counts, room = carve(room, most)
    weights, room = carve(room, most)
    degrees, room = carve(room, most)
    marks, room = carve(room, most)
    members, room = carve(room, most)
    originals, room = carve(room, most)
    links, lists = carve(room, most)
    inner = vertices.size
    graph = Quotient(
        inner,
        lists,
        starts,
        lengths,
        element_counts,
        weights,
        degrees,
        marks,
        members,
        originals,
        links,
    )
    for vertex in range(inner):
        originals[vertex], members[vertex], links[vertex] = vertices[vertex], vertex, NONE
    count = _list_neighbours(whole, positions, first, halo_numbers, graph)

    end = starts[inner - 1] + lengths[inner - 1]
    for vertex in range(inner, count):
        starts[vertex], end = end, end + lengths[vertex]
        lengths[vertex] = degrees[vertex] = 0
    for vertex in range(inner if count > inner else 0):
        for at in range(starts[vertex], starts[vertex] + lengths[vertex]):
            other = lists[at]
            if other >= inner:
                lists[starts[other] + lengths[other]] = vertex
                lengths[other] += 1
    for vertex in range(count):
        weights[vertex] = whole.weights[originals[vertex]]
    clear(window(element_counts, 0, count))
    fill(window(marks, 0, count), LIVE)
    return graph, count, end


@helper
def compact_elements(graph: Any, pivots: Any, end: int) -> int:
    """Move the lists of the live elements down to `end`, and return where they then end."""
    for at in range(pivots.size):
        element = pivots[at]
        if graph.marks[element] != ABSORBED:
            start, graph.starts[element] = graph.starts[element], end
            for offset in range(graph.lengths[element]):
                graph.lists[end + offset] = graph.lists[start + offset]
            end += graph.lengths[element]
    return end


@helper
def join_members(graph: Any, first: int, second: int) -> None:
    members = graph.next_members
    members[first], members[second] = members[second], members[first]
