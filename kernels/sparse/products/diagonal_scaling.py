"""A product of two sparse matrices of which one is diagonal."""

from tensorsmith.kernels.partition import rows_of_chunk
from tensorsmith.kernels.runtime.launcher import kernel, my_share
from tensorsmith.kernels.runtime.signature import Indices, NewIndicesOut, Values, ValuesOut
from tensorsmith.kernels.simd import checked, checked_end, multiply_add, zero
from tensorsmith.kernels.status import DUPLICATES, NAN_SEEN, ZERO_SEEN


@kernel
def scale_by_diagonal(
    task: int,
    indptr: Indices,
    indices: Indices,
    data: Values,
    width: int,
    factors: Values,
    by_row: bool,
    new_indices: NewIndicesOut,
    new_data: ValuesOut,
) -> int:
    """Each entry times its row's or its column's factor, with rows reversed as `fill_spgemm` has.

    It checks the matrix, and reports ZERO_SEEN and NAN_SEEN of the products. It stops at a row that
    neither rises nor falls, since that may have DUPLICATES.
    """
    chunk, chunks, _ = my_share(task)
    first, last = rows_of_chunk(indptr, chunk, chunks)
    has_zero = has_nan = False
    for row in range(first, last):
        start = indptr[row]
        end = checked_end(indptr[row + 1], start, data.size)
        if start == end:
            continue
        direction = 1 if indices[start] < indices[end - 1] else -1
        previous, at, to = indices[start] - direction, start, end
        while at < end:
            column = checked(indices[at], width)
            if (column - previous) * direction <= 0:
                return DUPLICATES
            product = multiply_add(zero(data), factors[row if by_row else column], data[at])
            has_zero |= product == 0
            has_nan |= product != product
            previous, at, to = column, at + 1, to - 1
            new_indices[to], new_data[to] = column, product
    return ZERO_SEEN * has_zero | NAN_SEEN * has_nan
