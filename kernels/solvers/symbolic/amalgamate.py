"""Merging groups of pivots into fronts, where storing some zeros saves more than it costs."""

from typing import Any, NamedTuple

from tensorsmith.kernels.partition import carve
from tensorsmith.kernels.runtime.launcher import helper, kernel
from tensorsmith.kernels.runtime.signature import Ints, IntsOut, WordsOut
from tensorsmith.kernels.simd import clear, copy_items, window
from tensorsmith.kernels.solvers.ordering.graph import NONE, fill
from tensorsmith.kernels.status import OK

# A large child stays apart from its parent if it can run beside enough of the parent's others.
_LARGE, _LEAST_BESIDE = 32, 0.25
# Children are merged with each other once their updates take this many times their parent's front.
_MOST_UPDATES = 8
_ZEROS_FOR_A_ROW = 8


class _Tree(NamedTuple):
    parents: Any
    pivots: Any
    borders: Any
    # The group that each was merged into, which is later, or itself.
    owners: Any


@helper
def _merge_into_parents(tree: Any, zeros: Any, below: Any, free_zeros: int, share: float) -> None:
    clear(zeros)
    clear(below)
    for group in range(tree.parents.size):
        if tree.parents[group] != NONE:
            below[tree.parents[group]] += below[group] + tree.pivots[group]
    for child in range(tree.parents.size):
        tree.owners[child], parent = child, tree.parents[child]
        if parent == NONE:
            continue
        own, subtree = tree.pivots[child], below[child] + tree.pivots[child]
        if own >= _LARGE and below[parent] - subtree > _LEAST_BESIDE * subtree:
            continue
        pivots, rows = own + tree.pivots[parent], tree.pivots[parent] + tree.borders[parent]
        merged_zeros = zeros[child] + zeros[parent] + own * (rows - tree.borders[child])
        entries = pivots * (pivots + 1) // 2 + pivots * tree.borders[parent]
        # A band's fronts are so thin that the free zeros would be most of its factor.
        free = min(free_zeros, _ZEROS_FOR_A_ROW * (tree.borders[parent] + 2))
        if merged_zeros <= free + share * entries:
            tree.owners[child], tree.pivots[parent], zeros[parent] = parent, pivots, merged_zeros


@helper
def _merge_siblings(tree: Any, updates: Any, open_children: Any) -> None:
    """Merge thin siblings with wide borders, whose updates would outweigh their factor."""
    clear(updates)
    fill(open_children, NONE)
    for child in range(tree.parents.size):
        if tree.parents[child] == NONE or tree.owners[child] != child:
            continue
        parent, border = tree.owners[tree.parents[child]], tree.borders[child]
        rows = tree.pivots[parent] + tree.borders[parent]
        updates[parent] += border * border
        is_thin = border * border > 2 * tree.pivots[child] * rows
        if is_thin and updates[parent] > _MOST_UPDATES * rows * rows:
            elder = open_children[parent]
            if elder != NONE and tree.pivots[elder] < rows // 2:
                tree.owners[elder] = child
                tree.pivots[child] += tree.pivots[elder]
            open_children[parent] = child


@helper
def _follow_to_the_end(owners: Any) -> None:
    for group in range(owners.size - 1, -1, -1):
        owners[group] = owners[owners[group]]


@kernel
def amalgamate(
    parents: Ints,
    pivots: IntsOut,
    borders: Ints,
    free_zeros: int,
    share_of_zeros: float,
    fronts: IntsOut,
    room: IntsOut,
    wide_room: WordsOut,
) -> int:
    """Give each group its front, in a numbering that lists every subtree in one run, root last.

    A front may hold so many zeros, and so much of its entries more. Returns the number of fronts.
    `pivots` is spoilt. `room` has three items for each group, and `wide_room` one.
    """
    count = parents.size
    sizes, room = carve(room, count)
    ends, owners = carve(room, count)
    tree = _Tree(parents, pivots, borders, owners)
    _merge_into_parents(tree, wide_room, sizes, free_zeros, share_of_zeros)
    _follow_to_the_end(owners)
    _merge_siblings(tree, wide_room, sizes)
    _follow_to_the_end(owners)

    clear(sizes)
    for group in range(count):
        if owners[group] == group:
            sizes[group] += 1
            if parents[group] != NONE:
                sizes[owners[parents[group]]] += sizes[group]
    total = 0
    for group in range(count):
        total += owners[group] == group
    forest_end = total
    for group in range(count - 1, -1, -1):
        if owners[group] != group:
            fronts[group] = fronts[owners[group]]
            continue
        if parents[group] == NONE:
            end, forest_end = forest_end, forest_end - sizes[group]
        else:
            end = ends[owners[parents[group]]]
            ends[owners[parents[group]]] = end - sizes[group]
        fronts[group] = ends[group] = end - 1
    return total


@kernel
def sort_into_fronts(
    order: Ints,
    weights: Ints,
    group_starts: Ints,
    fronts: Ints,
    groups_of_unknowns: Ints,
    unknowns: IntsOut,
    front_starts: IntsOut,
    room: IntsOut,
) -> int:
    """List the unknowns front by front. The order is of vertices, each of which stands for some.

    `front_starts` holds zeros, and `room` has an item for each vertex and each front.
    """
    places, ends = carve(room, order.size)
    for group in range(fronts.size):
        for position in range(group_starts[group], group_starts[group + 1]):
            front_starts[fronts[group] + 1] += weights[order[position]]
    for front in range(1, front_starts.size):
        front_starts[front] += front_starts[front - 1]
    copy_items(front_starts, window(ends, 0, front_starts.size - 1))
    for group in range(fronts.size):
        for position in range(group_starts[group], group_starts[group + 1]):
            places[order[position]] = ends[fronts[group]]
            ends[fronts[group]] += weights[order[position]]
    for unknown in range(unknowns.size):
        vertex = groups_of_unknowns[unknown]
        unknowns[places[vertex]] = unknown
        places[vertex] += 1
    return OK
