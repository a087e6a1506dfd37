"""Weighted graphs that lie in a workspace, and making one graph from another."""

from typing import Any, NamedTuple

from tensorsmith.kernels.runtime.launcher import helper, routine
from tensorsmith.kernels.simd import window, within

NONE = -1
# A vertex's side in a dissection.
LEFT, RIGHT, SEPARATOR = range(3)


class Graph(NamedTuple):
    starts: Any
    neighbours: Any
    weights: Any
    # Empty where all are 1.
    edge_weights: Any


@helper
def fill(span: Any, value: int) -> None:
    for at in range(span.size):
        span[at] = value


@helper
def extract_part(whole: Any, order: Any, positions: Any, first: int, part: Any) -> None:
    """Fill `part` with the graph among the vertices of `order` from `first`, numbered from 0."""
    count, end = part.weights.size, 0
    for vertex in range(count):
        original = order[first + vertex]
        part.starts[vertex], part.weights[vertex] = end, whole.weights[original]
        for at in range(whole.starts[original], whole.starts[original + 1]):
            other = positions[whole.neighbours[at]] - first
            part.neighbours[end] = other
            end += within(other, count) & (other != vertex)
    part.starts[count] = end


@routine
def contract(fine: Any, groups: Any, next_members: Any, coarse: Any, places: Any) -> int:
    """Make each group of vertices one vertex of `coarse`, and return its number of edges.

    Groups are numbered in the order of their lowest members, from which `next_members` leads to
    the others. `coarse` needs room for as many edges as `fine` has, with their weights.
    """
    fill(window(places, 0, coarse.weights.size), NONE)
    group = end = 0
    for leader in range(fine.weights.size):
        if groups[leader] != group:
            continue
        start, weight, member = end, 0, leader
        while member != NONE:
            weight += fine.weights[member]
            for at in range(fine.starts[member], fine.starts[member + 1]):
                other = groups[fine.neighbours[at]]
                if other == group:
                    continue
                edge_weight = fine.edge_weights[at] if fine.edge_weights.size else 1
                if places[other] >= start:
                    coarse.edge_weights[places[other]] += edge_weight
                else:
                    places[other] = end
                    coarse.neighbours[end], coarse.edge_weights[end] = other, edge_weight
                    end += 1
            member = next_members[member]
        coarse.starts[group], coarse.weights[group] = start, weight
        group += 1
    coarse.starts[group] = end
    return end
