"""The largest or smallest value of each row or column of a CSR matrix without duplicates.

`operator` is MAXIMUM or MINIMUM. Unless `explicit`, a cell with no entry counts as a zero.
"""

from typing import Any

from tensorsmith.kernels.partition import even_share, rows_of_chunk
from tensorsmith.kernels.runtime.launcher import helper, kernel, my_share
from tensorsmith.kernels.runtime.signature import (
    Constant,
    Indices,
    IndicesOut,
    Numbers,
    NumbersOut,
    WordsOut,
)
from tensorsmith.kernels.simd import apply, checked, checked_end, choose, window, zero
from tensorsmith.kernels.status import NAN_SEEN, OK


@helper
def _first_column_of(value: Any, columns: Any, values: Any, explicit: bool) -> int:
    """The first column of a sorted row that holds a value, which must be there and not be NaN."""
    at = 0
    if explicit or value != 0:
        while at < values.size - 1 and values[at] != value:
            at += 1
        return int(columns[at]) if values.size else 0
    while at < values.size and columns[at] == at and values[at] != 0:
        at += 1
    return at


@kernel
def row_extremes(
    task: int,
    indptr: Indices,
    indices: Indices,
    data: Numbers,
    width: int,
    explicit: bool,
    extremes: NumbersOut,
    columns: WordsOut,
    operator: Constant,
) -> int:
    """Find each row's extreme, and its first column unless `columns` is empty. Reports NAN_SEEN."""
    chunk, chunks, _ = my_share(task)
    first, last = rows_of_chunk(indptr, chunk, chunks)
    has_nan = False
    for row in range(first, last):
        start = indptr[row]
        size = checked_end(indptr[row + 1], start, data.size) - start
        values = window(data, start, size)
        best = values[0] if size and (explicit or size == width) else zero(data)
        for at in range(size):
            best = apply(operator, best, values[at])
        extremes[row] = best
        has_nan |= best != best
        if columns.size:
            columns[row] = _first_column_of(best, window(indices, start, size), values, explicit)
    return NAN_SEEN if has_nan else OK


@kernel
def extremes_by_key(
    task: int,
    keys: Indices,
    data: Numbers,
    width: int,
    extremes: NumbersOut,
    counts: IndicesOut,
    operator: Constant,
) -> int:
    """Each chunk has its own row of `extremes` and of their `counts`, both zero at first."""
    chunk, chunks, _ = my_share(task)
    best, seen = window(extremes, chunk * width, width), window(counts, chunk * width, width)
    start, end = even_share(keys.size, chunk, chunks)
    for at in range(start, end):
        key, value = checked(keys[at], width), data[at]
        count = seen[key]
        best[key], seen[key] = (
            apply(operator, choose(count > 0, best[key], value), value),
            count + 1,
        )
    return OK
