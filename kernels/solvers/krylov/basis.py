"""The passes of `steps.py` that take a whole basis: vectors that lie `stride` items apart."""

from typing import Any

from tensorsmith.kernels.runtime.launcher import helper, my_share, routine
from tensorsmith.kernels.simd import (
    clear,
    lane_count,
    load_first,
    multiply_add,
    registers_of,
    store_first,
    sum_lanes,
    window,
    zero,
)
from tensorsmith.kernels.solvers.krylov.steps import add_inner, leave_sums, own_rows, total_of
from tensorsmith.kernels.status import OK

# So many rows of one or two vectors stay in a core's cache while the basis streams past them.
_TILE = 4096
# Vectors of the basis that are read side by side.
_GROUP = 4


@routine
def _project(task: int, sums: Any, basis: Any, stride: int, count: int, w: Any) -> int:
    chunk, chunks, _ = my_share(task)
    start, end = own_rows(w.size, chunk, chunks)
    own = window(sums, sums.size // chunks * chunk, 2 * (count + _GROUP))
    clear(own)
    like, last = registers_of(w, 1), count - 1
    for top in range(start, end, _TILE):
        bottom = min(top + _TILE, end)
        for first in range(0, count, _GROUP):
            # A group that is not full repeats the last vector, which is being read anyway.
            second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
            w0 = w1 = w2 = w3 = v0 = v1 = v2 = v3 = like
            for at in range(top, bottom, lane_count(like)):
                values = load_first(w, at, bottom - at, like)
                newest = load_first(basis, last * stride + at, bottom - at, like)
                vector = load_first(basis, first * stride + at, bottom - at, like)
                w0, v0 = add_inner(w0, vector, values), add_inner(v0, vector, newest)
                vector = load_first(basis, second * stride + at, bottom - at, like)
                w1, v1 = add_inner(w1, vector, values), add_inner(v1, vector, newest)
                vector = load_first(basis, third * stride + at, bottom - at, like)
                w2, v2 = add_inner(w2, vector, values), add_inner(v2, vector, newest)
                vector = load_first(basis, fourth * stride + at, bottom - at, like)
                w3, v3 = add_inner(w3, vector, values), add_inner(v3, vector, newest)
            totals = w0, v0, w1, v1, w2, v2, w3, v3
            for which in range(2 * _GROUP):
                own[2 * first + which] += sum_lanes(totals[which])
    return OK


def sums_for(count: int) -> int:
    """The room that each chunk needs to project on so many vectors."""
    return 2 * (count + _GROUP)


@helper
def project(team: Any, basis: Any, stride: int, w: Any, onto: Any, overlaps: Any) -> None:
    """The inner products of the first `onto.size` vectors with `w`, and with the last of them."""
    _project(team[0], team[1], basis, stride, onto.size, w)
    for number in range(onto.size):
        onto[number] = total_of(team, 2 * number)
        overlaps[number] = total_of(team, 2 * number + 1)


@helper
def _weight(weights: Any, number: int) -> Any:
    return weights[number] if number < weights.size else zero(weights)


@routine
def _add_span(task: int, sums: Any, basis: Any, stride: int, weights: Any, out: Any) -> int:
    chunk, chunks, _ = my_share(task)
    start, end = own_rows(out.size, chunk, chunks)
    like, last = registers_of(out, 2), weights.size - 1
    squares = like
    for top in range(start, end, _TILE):
        bottom = min(top + _TILE, end)
        for first in range(0, weights.size, _GROUP):
            a, b = weights[first], _weight(weights, first + 1)
            c, d = _weight(weights, first + 2), _weight(weights, first + 3)
            for at in range(top, bottom, lane_count(like)):
                values = load_first(out, at, bottom - at, like)
                for number, weight in (first, a), (first + 1, b), (first + 2, c), (first + 3, d):
                    vector = load_first(basis, min(number, last) * stride + at, bottom - at, like)
                    values = multiply_add(values, weight, vector)
                store_first(out, at, bottom - at, values)
                if first + _GROUP > last:
                    squares = add_inner(squares, values, values)
    leave_sums(sums, chunk, chunks, sum_lanes(squares), zero(sums))
    return OK


@helper
def add_span(team: Any, basis: Any, stride: int, weights: Any, out: Any) -> float:
    """Add the first vectors, times their weights, to `out`. Gives its squared norm."""
    _add_span(team[0], team[1], basis, stride, weights, out)
    return float(total_of(team, 0).real)
