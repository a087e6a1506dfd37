"""The fill: for each group of pivots, the later positions that its columns reach."""

from typing import Any

from tensorsmith.kernels.partition import carve
from tensorsmith.kernels.runtime.launcher import helper, kernel
from tensorsmith.kernels.runtime.signature import Ints, IntsOut, Words, WordsOut
from tensorsmith.kernels.runtime.stoppable import STOP
from tensorsmith.kernels.simd import atomic_read
from tensorsmith.kernels.solvers.ordering.graph import NONE, fill


@helper
def _append(borders: Any, end: int, marks: Any, group: int, later: int, position: int) -> int:
    borders[end] = position
    is_new = (position >= later) & (marks[position] != group)
    marks[position] = group
    return int(end + is_new)


@kernel
def find_borders(
    starts: Ints,
    neighbours: Ints,
    order: Ints,
    positions: Ints,
    weights_in_order: Ints,
    group_starts: Ints,
    parents: IntsOut,
    border_weights: IntsOut,
    border_starts: WordsOut,
    borders: IntsOut,
    room: IntsOut,
    stop: Words,
) -> int:
    """A group's border is its own neighbours and its children's borders, less itself.

    Its parent is the group of the lowest of them. Returns how many groups `borders` had room for.
    `room` has two items for each position and each group.
    """
    count, groups = order.size, parents.size
    marks, room = carve(room, count)
    group_at, room = carve(room, count)
    last_children, elder_siblings = carve(room, groups)
    fill(marks, NONE)
    fill(last_children, NONE)
    for group in range(groups):
        for position in range(group_starts[group], group_starts[group + 1]):
            group_at[position] = group

    end = border_starts[0] = 0
    for group in range(groups):
        start, later = end, group_starts[group + 1]
        if end + count - later >= borders.size or atomic_read(stop, STOP):
            return group
        for position in range(group_starts[group], later):
            vertex = order[position]
            for at in range(starts[vertex], starts[vertex + 1]):
                end = _append(borders, end, marks, group, later, positions[neighbours[at]])
        child = last_children[group]
        while child != NONE:
            for at in range(border_starts[child], border_starts[child + 1]):
                end = _append(borders, end, marks, group, later, borders[at])
            child = elder_siblings[child]

        lowest, weight = count, 0
        for at in range(start, end):
            lowest, weight = min(lowest, borders[at]), weight + weights_in_order[borders[at]]
        border_starts[group + 1], border_weights[group], parents[group] = end, weight, NONE
        if end > start:
            parent = parents[group] = group_at[lowest]
            elder_siblings[group], last_children[parent] = last_children[parent], group
    return int(groups)
