"""Joining numbered things into groups (union-find). A group's root is its lowest member.

A parent is never above its child, so one pass in rising order points everything at its root.
"""

from typing import Any

from tensorsmith.kernels.runtime.launcher import helper, kernel
from tensorsmith.kernels.runtime.signature import Words, WordsOut
from tensorsmith.kernels.status import OK


@helper
def root_of(parents: Any, member: int) -> int:
    while parents[member] != member:
        # Halving the path keeps later searches short.
        parents[member] = parents[parents[member]]
        member = parents[member]
    return member


@helper
def join(parents: Any, first: int, second: int) -> None:
    first, second = root_of(parents, first), root_of(parents, second)
    if first < second:
        parents[second] = first
    else:
        parents[first] = second


@helper
def _point_at_roots(parents: Any) -> None:
    for member in range(parents.size):
        parents[member] = parents[parents[member]]


@kernel
def join_pairs(pairs: Words, roots: WordsOut) -> int:
    """`pairs` has two members after each other for each link. `roots` starts as 0, 1, 2..."""
    for at in range(0, pairs.size, 2):
        join(roots, pairs[at], pairs[at + 1])
    _point_at_roots(roots)
    return OK


@kernel
def join_equal_neighbours(labels: Words, shape: Words, roots: WordsOut) -> int:
    """Elements that share a face and a label other than 0. `roots` starts as 0, 1, 2..."""
    stride = 1
    for axis in range(shape.size - 1, -1, -1):
        slab = stride * shape[axis]
        for start in range(0, labels.size, slab):
            for at in range(start + stride, start + slab):
                if labels[at] != 0 and labels[at] == labels[at - stride]:
                    join(roots, at, at - stride)
        stride = slab
    _point_at_roots(roots)
    return OK
