"""A symmetric matrix, held as the sorted rows of its lower triangle, times a dense operand.

Each stored value serves its row and its column. A chunk adds into its own copy of the result, from
the first column that its rows reach (`leftmost`, for each row and all below it) to its last row,
and notes that range in `reach` for `add_parts`. A row's own sum is stored last, which overwrites
what the diagonal added; only later rows add to it.
"""

from typing import Any

from tensorsmith.kernels.partition import pass_width, rows_of_chunk
from tensorsmith.kernels.runtime.launcher import helper, kernel, my_share
from tensorsmith.kernels.runtime.signature import (
    Codes,
    Constant,
    Indices,
    Offsets,
    Values,
    ValuesOut,
    WordsOut,
)
from tensorsmith.kernels.simd import (
    add_to_ends,
    clear,
    decode,
    decode_one,
    each_lane,
    indices_at,
    load_ends,
    multiply_add,
    pick,
    prefetch,
    store_ends,
    sum_lanes,
    window,
    zero_ends,
    zeros,
)
from tensorsmith.kernels.sparse.partial_sums import part_of
from tensorsmith.kernels.status import OK

_LANES = 4
_AHEAD = 256


@helper
def _open_part(
    indptr: Any, leftmost: Any, y: Any, parts: Any, reach: Any, width: int, chunk: int, chunks: int
) -> tuple[Any, int, int]:
    first, last = rows_of_chunk(indptr, chunk, chunks)
    sums, top = part_of(y, parts, chunk), leftmost[first] if first < last else first
    clear(window(sums, top * width, (first - top) * width))
    reach[2 * chunk], reach[2 * chunk + 1] = top * width, last * width
    return sums, first, last


@kernel
def symmetric_spmv(
    task: int,
    indptr: Indices,
    bases: Indices,
    leftmost: Indices,
    offsets: Offsets,
    codes: Codes,
    table: Values,
    x: Values,
    y: ValuesOut,
    parts: ValuesOut,
    reach: WordsOut,
) -> int:
    """One chunk's share of A @ x."""
    chunk, chunks, _ = my_share(task)
    sums, first, last = _open_part(indptr, leftmost, y, parts, reach, 1, chunk, chunks)
    for row in range(first, last):
        at, end, base = indptr[row], indptr[row + 1], bases[row] if bases.size else 0
        near, mirrored = window(x, base, x.size - base), window(sums, base, x.size - base)
        factor, totals = x[row], zeros(y, _LANES)
        while end - at >= _LANES:
            prefetch(codes, at + _AHEAD)
            values, columns = decode(codes, table, at, _LANES), indices_at(offsets, at, _LANES)
            totals = multiply_add(totals, values, pick(near, columns))
            after = each_lane(multiply_add(pick(mirrored, columns), values, factor))
            for lane in range(_LANES):
                mirrored[columns[lane]] = after[lane]
            at += _LANES
        total = sum_lanes(totals)
        for _ in range(_LANES - 1):
            if at == end:
                break
            value, column = decode_one(codes, table, at), offsets[at]
            total = multiply_add(total, value, near[column])
            mirrored[column] = multiply_add(mirrored[column], value, factor)
            at += 1
        sums[row] = total
    return OK


@kernel
def symmetric_spmm(
    task: int,
    indptr: Indices,
    leftmost: Indices,
    indices: Indices,
    data: Values,
    x: Values,
    width: int,
    lanes: Constant,
    y: ValuesOut,
    parts: ValuesOut,
    reach: WordsOut,
) -> int:
    """One chunk's share of A @ x for a C-ordered x and `width >= lanes`."""
    chunk, chunks, _ = my_share(task)
    above, first, last = _open_part(indptr, leftmost, y, parts, reach, width, chunk, chunks)
    # The result is large here, so a chunk's own rows go straight to it and not through the copy.
    reach[2 * chunk + 1] = first * width if chunk else y.size
    for row in range(first, last):
        left, own = 0, row * width
        while left < width:
            right = left + pass_width(width - left, lanes) - lanes
            totals, factors = zero_ends(y, lanes), load_ends(x, own + left, own + right, lanes)
            at = indptr[row]
            while at < indptr[row + 1]:
                value, low, high = data[at], indices[at] * width + left, indices[at] * width + right
                totals = multiply_add(totals, value, load_ends(x, low, high, lanes))
                add_to_ends(above if indices[at] < first else y, low, high, value, factors)
                at += 1
            store_ends(y, own + left, own + right, totals)
            left = right + lanes
    return OK
