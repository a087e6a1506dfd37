"""The Kronecker product of two sound COO matrices, in SciPy's order of entries."""

from tensorsmith.kernels.operators import MULTIPLY
from tensorsmith.kernels.partition import even_share
from tensorsmith.kernels.runtime.launcher import kernel, my_share
from tensorsmith.kernels.runtime.signature import Indices, IndicesOut, Numbers, NumbersOut
from tensorsmith.kernels.simd import apply, not_finite
from tensorsmith.kernels.status import NOT_FINITE, OK


@kernel
def kronecker_entries(
    task: int,
    a_rows: Indices,
    a_columns: Indices,
    a_data: Numbers,
    b_rows: Indices,
    b_columns: Indices,
    b_data: Numbers,
    b_height: int,
    b_width: int,
    rows: IndicesOut,
    columns: IndicesOut,
    data: NumbersOut,
) -> int:
    """Each entry of A gives a copy of all of B, which has some. Reports NOT_FINITE."""
    chunk, chunks, _ = my_share(task)
    to, end = even_share(data.size, chunk, chunks)
    outer, first, unusual = to // b_data.size, to % b_data.size, False
    while to < end:
        top, left, factor = a_rows[outer] * b_height, a_columns[outer] * b_width, a_data[outer]
        count = min(b_data.size - first, end - to)
        for step in range(count):
            rows[to + step] = top + b_rows[first + step]
            columns[to + step] = left + b_columns[first + step]
            product = data[to + step] = apply(MULTIPLY, factor, b_data[first + step])
            unusual |= not_finite(product)
        outer, first, to = outer + 1, 0, to + count
    return NOT_FINITE if unusual else OK
