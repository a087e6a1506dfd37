"""A separator that is found in a much contracted graph, and refined on the way back."""

from typing import Any

from tensorsmith.kernels.partition import carve
from tensorsmith.kernels.runtime.launcher import helper, routine
from tensorsmith.kernels.simd import copy_items, local_words, window
from tensorsmith.kernels.solvers.ordering.graph import NONE, Graph, contract, fill
from tensorsmith.kernels.solvers.ordering.level_sets import cut_at_best_level, search
from tensorsmith.kernels.solvers.ordering.refine import refine

_MOST_LEVELS, _COARSEST, _LEAST_SHRINKING = 32, 150, 0.85
_ROOTS = 6
# What a level takes for each vertex: a start, a weight, a side and its group in the next level.
_ARRAYS = 4


@routine
def best_level_cut(
    graph: Any, total: int, roots: int, sides: Any, queue: Any, room: Any
) -> tuple[float, int]:
    """The best refined cut from some searches, as `refine` describes it. `queue` gets the last.

    The second and third search each start where the one before ended.
    """
    count = graph.weights.size
    levels, room = carve(room, count)
    trial, room = carve(room, count)
    least, separator, root = 1e300, 0, count - 1
    for attempt in range(roots):
        farthest = search(graph, root, queue, levels)
        cut_at_best_level(graph, total, queue, levels, trial)
        cost, weight = refine(graph, trial, room)
        if cost < least:
            least, separator = cost, weight
            copy_items(trial, sides)
        root = farthest if attempt < 2 else count * (attempt - 1) // roots
    return least, separator


@helper
def _match_heavy_edges(graph: Any, heaviest: int, groups: Any, partners: Any) -> int:
    """Pair vertices as `contract` takes them, and return the number of groups."""
    fill(groups, NONE)
    count = 0
    for vertex in range(graph.weights.size):
        if groups[vertex] != NONE:
            continue
        groups[vertex] = count
        partner, best = NONE, 0.0
        for at in range(graph.starts[vertex], graph.starts[vertex + 1]):
            other = graph.neighbours[at]
            if groups[other] == NONE and graph.weights[other] + graph.weights[vertex] <= heaviest:
                # Light partners keep the groups round and even.
                strength = graph.edge_weights[at] if graph.edge_weights.size else 1
                rating = strength * (strength / graph.weights[other])
                if rating > best:
                    partner, best = other, rating
        partners[vertex] = partner
        if partner != NONE:
            groups[partner], partners[partner] = count, NONE
        count += 1
    return count


@helper
def _level_at(stack: Any, at: int, count: int, edges: int) -> tuple[Graph, Any, Any]:
    """A coarse graph, its sides and its groups."""
    rest = window(stack, at, _ARRAYS * count + 1 + 2 * edges)
    starts, rest = carve(rest, count + 1)
    weights, rest = carve(rest, count)
    sides, rest = carve(rest, count)
    groups, rest = carve(rest, count)
    neighbours, edge_weights = carve(rest, edges)
    return Graph(starts, neighbours, weights, edge_weights), sides, groups


@helper
def multilevel_cut(
    finest: Any, total: int, finest_sides: Any, stack: Any, room: Any
) -> tuple[float, int]:
    """As `best_level_cut`. The coarse graphs go on `stack`, for as long as they fit."""
    finest_groups, stack = carve(stack, finest.weights.size)
    places, counts = local_words(_MOST_LEVELS), local_words(_MOST_LEVELS)
    capacities = local_words(_MOST_LEVELS)
    graph, sides, groups = finest, finest_sides, finest_groups
    depth, used, edges = 0, 0, finest.starts[finest.weights.size]
    while graph.weights.size > _COARSEST and depth < _MOST_LEVELS:
        partners, spare = carve(room, graph.weights.size)
        count = _match_heavy_edges(graph, 3 * total // _COARSEST, groups, partners)
        needed = _ARRAYS * count + 1 + 2 * edges
        if count > _LEAST_SHRINKING * graph.weights.size or used + needed > stack.size:
            break
        places[depth], counts[depth], capacities[depth] = used, count, edges
        coarse, sides, coarse_groups = _level_at(stack, used, count, edges)
        edges = contract(graph, groups, partners, coarse, spare)
        graph, groups, depth, used = coarse, coarse_groups, depth + 1, used + needed

    queue, spare = carve(room, graph.weights.size)
    outcome = best_level_cut(graph, total, _ROOTS, sides, queue, spare)
    for level in range(depth - 2, -2, -1):
        coarse_sides = sides
        if level < 0:
            graph, sides, groups = finest, finest_sides, finest_groups
        else:
            graph, sides, groups = _level_at(stack, places[level], counts[level], capacities[level])
        for vertex in range(sides.size):
            sides[vertex] = coarse_sides[groups[vertex]]
        outcome = refine(graph, sides, room)
    return outcome
