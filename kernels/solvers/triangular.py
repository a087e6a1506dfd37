"""Substitution with a sparse triangle, by rows or by columns, for `lanes` right sides in place.

Entries may be in any order, and repeat. Each line is walked towards the diagonal by rows, and away
from it by columns, so that the unknown that the next line waits for takes the shortest way.
"""

from tensorsmith.kernels.runtime.launcher import kernel
from tensorsmith.kernels.runtime.signature import Constant, Indices, Values, ValuesOut
from tensorsmith.kernels.simd import (
    add,
    bits_above,
    checked,
    checked_end,
    indices_at,
    load,
    multiply_add,
    pick,
    prefetch,
    repeated,
    scaled,
    store,
    sum_lanes,
    within,
    zero,
    zeros,
)
from tensorsmith.kernels.solvers.numeric.front import reciprocal
from tensorsmith.kernels.status import NOT_TRIANGULAR, OK, SINGULAR

_GROUP, _AHEAD = 8, 256


@kernel
def substitute_rows(
    indptr: Indices,
    indices: Indices,
    data: Values,
    is_lower: bool,
    is_unit: bool,
    x: ValuesOut,
    lanes: Constant,
) -> int:
    size, step = indptr.size - 1, 1 if is_lower else -1
    for done in range(size):
        row, known = (done, 0) if is_lower else (size - 1 - done, size - done)
        start = indptr[row]
        end = checked_end(indptr[row + 1], start, data.size)
        at, total, pivot = start if is_lower else end - 1, load(x, row * lanes, lanes), zero(data)
        left = end - start
        prefetch(data, at + step * _AHEAD)
        prefetch(indices, at + step * _AHEAD)
        if lanes == 1 and left > _GROUP + 1:
            # The far entries of a long row need not wait for each other.
            sums = zeros(x, _GROUP)
            while left > _GROUP + 1:
                first = at if is_lower else at + 1 - _GROUP
                if bits_above(load(indices, first, _GROUP), -1, -known, done - 1) or not done:
                    break
                picked = pick(x, indices_at(indices, first, _GROUP))
                sums = multiply_add(sums, load(data, first, _GROUP), picked)
                at, left = at + step * _GROUP, left - _GROUP
                prefetch(data, at + step * _AHEAD)
                prefetch(indices, at + step * _AHEAD)
            total = add(total, repeated(-sum_lanes(sums), total))
        for _ in range(left):
            column = indices[at]
            if within(column - known, done):
                total = multiply_add(total, -data[at], load(x, column * lanes, lanes))
            elif checked(column, size) == row:
                pivot += data[at]
            elif data[at] != 0:
                return NOT_TRIANGULAR
            at += step
        if not is_unit:
            if pivot == 0:
                return SINGULAR
            total = multiply_add(zeros(x, lanes), reciprocal(pivot, data), total)
        store(x, row * lanes, total)
    return OK


@kernel
def substitute_columns(
    indptr: Indices,
    indices: Indices,
    data: Values,
    is_lower: bool,
    is_unit: bool,
    x: ValuesOut,
    lanes: Constant,
) -> int:
    size, step = indptr.size - 1, 1 if is_lower else -1
    for done in range(size):
        column, unknown = (done, done + 1) if is_lower else (size - 1 - done, 0)
        start = indptr[column]
        end = checked_end(indptr[column + 1], start, data.size)
        found = load(x, column * lanes, lanes)
        if not is_unit:
            pivot = zero(data)
            for at in range(start, end):
                if indices[at] == column:
                    pivot += data[at]
            if pivot == 0:
                return SINGULAR
            found = multiply_add(zeros(x, lanes), reciprocal(pivot, data), found)
            store(x, column * lanes, found)
        at, negated = start if is_lower else end - 1, scaled(-1.0, found)
        for _ in range(end - start):
            row = indices[at]
            if within(row - unknown, size - 1 - done):
                store(x, row * lanes, multiply_add(load(x, row * lanes, lanes), data[at], negated))
            elif checked(row, size) != column and data[at] != 0:
                return NOT_TRIANGULAR
            at += step
    return OK
