"""Thinning a separator by Fiduccia and Mattheyses' moves, to one side at a time.

A vertex that leaves the separator for one side pulls in its neighbours on the other. A pass makes
the best move again and again, even at a loss, and then goes back to the best state that it saw.
"""

from typing import Any, NamedTuple

from tensorsmith.kernels.partition import carve
from tensorsmith.kernels.runtime.launcher import helper, routine
from tensorsmith.kernels.simd import local_words
from tensorsmith.kernels.solvers.ordering.buckets import (
    empty_buckets,
    insert,
    least_key,
    pop,
    remove,
)
from tensorsmith.kernels.solvers.ordering.graph import LEFT, RIGHT, SEPARATOR
from tensorsmith.kernels.solvers.ordering.level_sets import cut_cost

# A move's key is its loss, in quarters of a vertex's mean weight, from the key of no loss.
_KEYS, _NO_LOSS, _STEPS = 96, 16, 4
_MOST_PASSES, _LEAST_PATIENCE, _MOST_PATIENCE = 12, 20, 300
# No move may leave a side with less of the weight.
_LEAST_SHARE = 0.3
# The workspace, for each vertex and in all.
REFINING_ROOM, REFINING_SPARE = 6, 2 * _KEYS


class _Pass(NamedTuple):
    sides: Any
    # The weights of the three sides.
    totals: Any
    # The separator's vertices, and after them those that the pass pulls in.
    members: Any
    losses: Any
    # The vertices that moved, and as their complements those that were pulled in.
    log: Any
    room: Any
    keys_for_weight: float


@helper
def _key(state: Any, vertex: int) -> int:
    return max(0, min(_KEYS - 1, int(state.losses[vertex] * state.keys_for_weight + _NO_LOSS)))


@helper
def _put(graph: Any, state: Any, vertex: int, side: int) -> None:
    state.totals[state.sides[vertex]] -= graph.weights[vertex]
    state.totals[side] += graph.weights[vertex]
    state.sides[vertex] = side


@helper
def _cost(state: Any) -> float:
    return cut_cost(state.totals[LEFT], state.totals[RIGHT], state.totals[SEPARATOR])


@helper
def _pull_in(graph: Any, state: Any, buckets: Any, vertex: int, least: int) -> int:
    """Move a vertex into the separator. Returns the least key that may now have a vertex."""
    side, weight = state.sides[vertex], graph.weights[vertex]
    _put(graph, state, vertex, SEPARATOR)
    loss = -weight
    for at in range(graph.starts[vertex], graph.starts[vertex + 1]):
        other = graph.neighbours[at]
        if state.sides[other] == side:
            loss += graph.weights[other]
        elif state.sides[other] == SEPARATOR:
            state.losses[other] -= weight
            key = _key(state, other)
            remove(buckets, other)
            insert(buckets, other, key)
            least = min(least, key)
    state.losses[vertex] = loss
    insert(buckets, vertex, _key(state, vertex))
    return min(least, _key(state, vertex))


@helper
def _move_towards(graph: Any, state: Any, count: int, growing: int) -> int:
    """One pass, from a separator of `count` vertices. Returns how many it then has."""
    shrinking, sides, members = 1 - growing, state.sides, state.members
    buckets = empty_buckets(state.room, sides.size, _KEYS)
    for member in range(count):
        vertex = members[member]
        loss = -graph.weights[vertex]
        for at in range(graph.starts[vertex], graph.starts[vertex + 1]):
            other = graph.neighbours[at]
            loss += graph.weights[other] * (sides[other] == shrinking)
        state.losses[vertex] = loss
        insert(buckets, vertex, _key(state, vertex))

    patience = max(_LEAST_PATIENCE, min(2 * count, _MOST_PATIENCE))
    floor = _LEAST_SHARE * (state.totals[LEFT] + state.totals[RIGHT])
    best, logged, kept, in_vain, key = _cost(state), 0, 0, 0, 0
    while in_vain < patience:
        key = least_key(buckets, key)
        if key == _KEYS:
            break
        vertex = pop(buckets, key)
        pulled = state.losses[vertex] + graph.weights[vertex]
        if pulled and state.totals[shrinking] - pulled < floor:
            break
        _put(graph, state, vertex, growing)
        state.log[logged] = vertex
        logged += 1
        for at in range(graph.starts[vertex], graph.starts[vertex + 1]):
            other = graph.neighbours[at]
            if sides[other] == shrinking:
                key = _pull_in(graph, state, buckets, other, key)
                state.log[logged], members[count] = ~other, other
                logged, count = logged + 1, count + 1
        in_vain += 1
        if _cost(state) < best:
            best, kept, in_vain = _cost(state), logged, 0

    for step in range(logged - 1, kept - 1, -1):
        entry = state.log[step]
        _put(graph, state, max(entry, ~entry), SEPARATOR if entry >= 0 else shrinking)
    remaining = 0
    for member in range(count):
        members[remaining] = members[member]
        remaining += sides[members[member]] == SEPARATOR
    return remaining


@routine
def refine(graph: Any, sides: Any, room: Any) -> tuple[float, int]:
    """Returns the cost of the cut, and the weight of its separator."""
    vertices, totals = graph.weights.size, local_words(3)
    members, room = carve(room, vertices)
    losses, room = carve(room, vertices)
    log, room = carve(room, 2 * vertices)
    count = total = right = separator = 0
    for vertex in range(vertices):
        total += graph.weights[vertex]
        right += graph.weights[vertex] * (sides[vertex] == RIGHT)
        if sides[vertex] == SEPARATOR:
            members[count] = vertex
            count, separator = count + 1, separator + graph.weights[vertex]
    totals[LEFT], totals[RIGHT], totals[SEPARATOR] = total - right - separator, right, separator
    state = _Pass(sides, totals, members, losses, log, room, _STEPS * vertices / total)

    growing, failures = LEFT if totals[LEFT] < totals[RIGHT] else RIGHT, 0
    for _ in range(_MOST_PASSES):
        before = _cost(state)
        count = _move_towards(graph, state, count, growing)
        failures = 0 if _cost(state) < 0.995 * before else failures + 1
        if failures == 2:
            break
        growing = 1 - growing
    return _cost(state), totals[SEPARATOR]
