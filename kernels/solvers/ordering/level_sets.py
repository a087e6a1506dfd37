"""Separators from a breadth-first search: the vertices at one distance from a root."""

from typing import Any

from tensorsmith.kernels.runtime.launcher import helper, routine
from tensorsmith.kernels.solvers.ordering.graph import LEFT, NONE, RIGHT, SEPARATOR, fill


@helper
def cut_cost(left: int, right: int, separator: int) -> float:
    """The separator's weight, raised for uneven sides."""
    sides = left + right + 0.0
    return (separator + 1.0) * (sides * sides + 1.0) / (4.0 * left * right + 1e-3)


@routine
def search(graph: Any, root: int, queue: Any, levels: Any) -> int:
    """Visit all vertices, with an empty level between components.

    Returns the last vertex of the largest component, which is far from where that was entered.
    """
    count = graph.weights.size
    fill(levels, NONE)
    head = tail = level = largest = unseen = farthest = 0
    while True:
        entered = tail
        queue[tail], levels[root] = root, level
        tail += 1
        while head < tail:
            vertex = queue[head]
            head += 1
            level = levels[vertex] + 1
            for at in range(graph.starts[vertex], graph.starts[vertex + 1]):
                other = graph.neighbours[at]
                if levels[other] == NONE:
                    queue[tail], levels[other] = other, level
                    tail += 1
        if tail - entered > largest:
            largest, farthest = tail - entered, queue[tail - 1]
        if tail == count:
            return farthest
        while levels[unseen] != NONE:
            unseen += 1
        root, level = unseen, level + 1


@routine
def cut_at_best_level(graph: Any, total: int, queue: Any, levels: Any, sides: Any) -> None:
    count = graph.weights.size
    best, least, before, at = 0, 1e300, 0, 0
    for level in range(levels[queue[count - 1]] + 1):
        weight = 0
        while at < count and levels[queue[at]] == level:
            weight += graph.weights[queue[at]]
            at += 1
        after = total - before - weight
        cost = cut_cost(before, after, weight)
        # Cutting off a corner looks cheap, but leaves nearly all still to do.
        if 3 * min(before, after) < before + after:
            cost *= (before + after) / (3.0 * min(before, after) + 1.0)
        if cost < least:
            best, least = level, cost
        before += weight
    for vertex in range(count):
        level = levels[vertex]
        sides[vertex] = LEFT if level < best else RIGHT if level > best else SEPARATOR
