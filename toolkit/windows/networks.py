"""Programs of minima and maxima that find a window's extreme or one of its ranks.

A program works on whole stretches of pixels. What it has computed for one pixel is therefore known
for the next too, and a step that differs from an earlier one only by a shift is not made again.
"""

import functools
import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tensorsmith.core.checks import Array, Shape
from tensorsmith.kernels.windows.select import BOTH, GREATER, LESSER, PLUS

# The number of a node, and a shift.
Value = tuple[int, int]
_READ = -1


class Program(NamedTuple):
    """Steps as `select_in_tiles` takes them. Each place is a buffer and an offset in it."""

    operations: Array
    buffers: Array
    offsets: Array
    reaches: Array
    constants: Array


# The first buffers are the copied tile and the result.
TILE, RESULT, FIRST_OWN = range(3)


class _Network:
    def __init__(self) -> None:
        self._nodes: dict[tuple[int, Value, Value], int] = {}
        self._constants: dict[float, int] = {}

    def _node(self, operation: int, left: Value, right: Value) -> int:
        return self._nodes.setdefault((operation, left, right), len(self._nodes))

    def read(self, offset: int) -> Value:
        return self._node(_READ, (0, offset), (0, 0)), 0

    def plus(self, value: Value, constant: float) -> Value:
        number = self._constants.setdefault(constant, len(self._constants))
        return self._node(PLUS, (value[0], 0), (value[0], number)), value[1]

    def either(self, operation: int, one: Value, other: Value) -> Value:
        shift = min(one[1], other[1])
        left, right = sorted([(one[0], one[1] - shift), (other[0], other[1] - shift)])
        return self._node(operation, left, right), shift

    def merged(self, one: list[Value], other: list[Value]) -> list[Value]:
        """Merge two sorted lists, by Batcher's odd-even merge."""
        if not one or not other:
            return one or other
        if len(one) == len(other) == 1:
            return [self.either(operation, *one, *other) for operation in (LESSER, GREATER)]
        even, odd = self.merged(one[::2], other[::2]), self.merged(one[1::2], other[1::2])
        pairs = list(zip(even[1:], odd, strict=False))
        middle = [
            self.either(operation, *pair) for pair in pairs for operation in (LESSER, GREATER)
        ]
        return [even[0], *middle, *even[1 + len(pairs) :], *odd[len(pairs) :]]

    def sorted(self, lists: list[list[Value]]) -> list[Value]:
        """Merge many sorted lists.

        The first part is a power of two, so that later parts repeat it.
        """
        if len(lists) == 1:
            return lists[0]
        middle = 1 << (len(lists) - 1).bit_length() - 1
        return self.merged(self.sorted(lists[:middle]), self.sorted(lists[middle:]))

    def program(self, result: Value) -> Program:
        """Only the steps that lead to the result, with each buffer used again once it is free."""
        nodes = [*self._nodes, (LESSER, result, result)]
        if result[1] == 0 and nodes[result[0]][0] != _READ:
            nodes = nodes[: result[0] + 1]
        reaches, last_uses = {len(nodes) - 1: 0}, dict[int, int]()
        for number, (operation, left, right) in reversed(list(enumerate(nodes))):
            if number in reaches and operation != _READ:
                for node, shift in (left,) if operation == PLUS else (left, right):
                    reaches[node] = max(reaches.get(node, 0), reaches[number] + shift)
                    last_uses.setdefault(node, number)

        places, free, fresh, steps = {}, list[int](), itertools.count(FIRST_OWN), []
        for number in sorted(reaches):
            operation, left, right = nodes[number]
            if operation == _READ:
                places[number] = TILE, left[1]
            if number in places:
                continue
            made, twin = [number], self._nodes.get((GREATER, left, right))
            if operation == LESSER and twin == number + 1 and twin in reaches:
                operation, made = BOTH, [number, twin]
            for each in made:
                to = RESULT if each == len(nodes) - 1 else free.pop() if free else next(fresh)
                places[each] = to, 0
            one, other = ((places[node][0], places[node][1] + by) for node, by in (left, right))
            other = (TILE, right[1]) if operation == PLUS else other
            used = places[made[0]], places[made[-1]], one, other
            steps.append((operation, used, max(reaches[each] for each in made)))
            ended = {node for node, _ in (left, right) if last_uses[node] in made}
            free += [places[node][0] for node in ended if places[node][0] != TILE]
        operations, used_places, step_reaches = map(np.array, zip(*steps, strict=True))
        buffers, offsets = np.moveaxis(used_places, -1, 0)
        return Program(operations, buffers, offsets, step_reaches, np.array(list(self._constants)))


def _over_a_run(
    either: Callable[[Value, Value], Value], value: Value, count: int, step: int
) -> Value:
    """The extreme over `count` values that are `step` apart, by doubling. Halves may overlap."""
    covered = 1
    while covered < count:
        more = min(covered, count - covered)
        value, covered = either(value, (value[0], value[1] + more * step)), covered + more
    return value


def extreme_program(operation: int, heights: Array, steps: Shape) -> Program:
    """`heights` are added to the pixels first. They are NaN outside of the footprint."""
    network = _Network()
    either = functools.partial(network.either, operation)

    def extreme(part: Array, axis: int) -> Value | None:
        if not part.ndim:
            pixel, height = network.read(0), float(part)
            return None if np.isnan(height) else network.plus(pixel, height) if height else pixel
        found, start = None, 0
        for value, run in itertools.groupby(extreme(each, axis + 1) for each in part):
            count = len(list(run))
            if value is not None:
                node, shift = _over_a_run(either, value, count, steps[axis])
                value = node, shift + start * steps[axis]
                found = value if found is None else either(found, value)
            start += count
        return found

    result = extreme(heights, 0)
    assert result is not None
    return network.program(result)


def rank_program(rank: int, footprint: Array, steps: Shape) -> Program:
    """Each column of the window is sorted, and the columns are merged."""
    network, columns = _Network(), dict[int, list[list[Value]]]()
    across = min(filter(None, steps), default=0)
    # Sharing between rows would make every step run over whole rows more.
    is_shared = np.equal(steps, across) & (across < 16)
    for place in np.argwhere(footprint) * steps:
        shift = int(place[is_shared].sum())
        columns.setdefault(shift, []).append([(network.read(int(place.sum()) - shift)[0], shift)])
    ranked = network.sorted([network.sorted(columns[shift]) for shift in sorted(columns)])
    return network.program(ranked[rank])
