"""One round of nested dissection: each part is cut into two sides and a separator."""

from typing import Any

from tensorsmith.kernels.partition import carve
from tensorsmith.kernels.runtime.launcher import helper, kernel, my_share
from tensorsmith.kernels.runtime.signature import Ints, IntsOut, Words, WordsOut
from tensorsmith.kernels.runtime.stoppable import STOP
from tensorsmith.kernels.simd import atomic_read, clear, copy_items, local_words, window
from tensorsmith.kernels.solvers.ordering.graph import (
    LEFT,
    RIGHT,
    SEPARATOR,
    Graph,
    extract_part,
)
from tensorsmith.kernels.solvers.ordering.multilevel import best_level_cut, multilevel_cut
from tensorsmith.kernels.solvers.ordering.refine import REFINING_ROOM, REFINING_SPARE
from tensorsmith.kernels.status import OK

# A part is a range of the order. Its edges include those that leave it.
FIRST, COUNT, EDGES, WEIGHT = range(4)
PART = 4

_SEARCHING_ROOM = REFINING_ROOM + 3
_STACK_FOR_A_VERTEX, _STACK_FOR_AN_EDGE = 8, 7


def dissection_room(count: int, edges: int) -> int:
    """The workspace for a part."""
    for_a_vertex = 5 + _SEARCHING_ROOM + _STACK_FOR_A_VERTEX
    return for_a_vertex * count + (1 + _STACK_FOR_AN_EDGE) * edges + REFINING_SPARE + 1


@helper
def _sort_by_side(
    whole: Any, order: Any, positions: Any, first: int, sides: Any, queue: Any, pieces: Any
) -> None:
    """Reorder a part by side. Each side keeps the search's order, so neighbours stay close."""
    clear(pieces)
    for at in range(queue.size):
        side, original = sides[queue[at]], order[first + queue[at]]
        pieces[PART * side + COUNT] += 1
        pieces[PART * side + EDGES] += whole.starts[original + 1] - whole.starts[original]
        pieces[PART * side + WEIGHT] += whole.weights[original]
    ends, start = local_words(3), first
    for side in LEFT, RIGHT, SEPARATOR:
        ends[side] = pieces[PART * side + FIRST] = start
        start += pieces[PART * side + COUNT]
    for at in range(queue.size):
        side, original = sides[queue[at]], order[first + queue[at]]
        queue[at], positions[original] = original, ends[side]
        ends[side] += 1
    for at in range(queue.size):
        order[positions[queue[at]]] = queue[at]


@kernel
def dissect_parts(
    task: int,
    starts: Ints,
    neighbours: Ints,
    weights: Ints,
    order: IntsOut,
    positions: IntsOut,
    parts: Words,
    pieces: WordsOut,
    searches: int,
    multilevel_above: float,
    rooms: IntsOut,
    room_size: int,
    stop: Words,
) -> int:
    """A chunk cuts one part, and describes its three pieces as parts.

    The multilevel method is tried if the first separator's cube is above so much for each edge.
    """
    chunk, _, slot = my_share(task)
    if atomic_read(stop, STOP):
        return OK
    part, room = window(parts, PART * chunk, PART), window(rooms, slot * room_size, room_size)
    count, total = part[COUNT], part[WEIGHT]
    own_starts, room = carve(room, count + 1)
    own_weights, room = carve(room, count)
    own_neighbours, room = carve(room, part[EDGES])
    sides, room = carve(room, count)
    queue, room = carve(room, count)
    room, stack = carve(room, _SEARCHING_ROOM * count + REFINING_SPARE)

    whole = Graph(starts, neighbours, weights, window(weights, 0, 0))
    graph = Graph(own_starts, own_neighbours, own_weights, window(room, 0, 0))
    extract_part(whole, order, positions, part[FIRST], graph)
    cost, separator = best_level_cut(graph, total, searches, sides, queue, room)
    if 1.0 * separator * separator * separator > multilevel_above * part[EDGES]:
        other_sides, stack = carve(stack, count)
        if multilevel_cut(graph, total, other_sides, stack, room)[0] < cost:
            copy_items(other_sides, sides)
    own_pieces = window(pieces, 3 * PART * chunk, 3 * PART)
    _sort_by_side(whole, order, positions, part[FIRST], sides, queue, own_pieces)
    return OK
