"""Each entry of a sparse matrix times a factor for its row or its column.

Both kernels work in the dtype of the factors. They report a product that is NOT_FINITE.
"""

from tensorsmith.kernels.operators import MULTIPLY
from tensorsmith.kernels.partition import even_share, rows_of_chunk
from tensorsmith.kernels.runtime.launcher import helper, kernel, my_share
from tensorsmith.kernels.runtime.signature import Indices, Numbers, Results, ResultsOut
from tensorsmith.kernels.simd import apply, checked, checked_end, converted, not_finite, window
from tensorsmith.kernels.status import NOT_FINITE

# Products are looked at in blocks, while they are still in the first cache.
_BLOCK = 1024


@helper
def _flags(products: Results) -> int:
    unusual = False
    for at in range(products.size):
        unusual |= not_finite(products[at])
    return NOT_FINITE * unusual


@kernel
def scale_by_key(
    task: int, keys: Indices, data: Numbers, factors: Results, products: ResultsOut
) -> int:
    """products = data * factors[keys], checking the keys."""
    chunk, chunks, _ = my_share(task)
    first, last = even_share(data.size, chunk, chunks)
    status = 0
    for start in range(first, last, _BLOCK):
        end = min(start + _BLOCK, last)
        for at in range(start, end):
            factor = factors[checked(keys[at], factors.size)]
            products[at] = apply(MULTIPLY, converted(data[at], products), factor)
        status |= _flags(window(products, start, end - start))
    return status


@kernel
def scale_rows(
    task: int, indptr: Indices, data: Numbers, factors: Results, products: ResultsOut
) -> int:
    """The same with a factor for each row of a CSR matrix, checking `indptr`."""
    chunk, chunks, _ = my_share(task)
    first, last = rows_of_chunk(indptr, chunk, chunks)
    status, done = 0, indptr[first]
    for row in range(first, last):
        start, factor = indptr[row], factors[row]
        end = checked_end(indptr[row + 1], start, data.size)
        for at in range(start, end):
            products[at] = apply(MULTIPLY, converted(data[at], products), factor)
        if end - done >= _BLOCK or row + 1 == last:
            status, done = status | _flags(window(products, done, end - done)), end
    return status
