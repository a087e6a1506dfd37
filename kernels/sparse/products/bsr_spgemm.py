"""The second pass of BSR times BSR, after `count_spgemm` on the patterns of the blocks."""

from tensorsmith.kernels.partition import rows_of_chunk, sum_before
from tensorsmith.kernels.runtime.launcher import kernel, my_share
from tensorsmith.kernels.runtime.signature import (
    Constant,
    Indices,
    NewIndicesOut,
    Values,
    ValuesOut,
    Words,
)
from tensorsmith.kernels.simd import (
    add,
    choose,
    clear,
    load,
    multiply_add,
    store,
    window,
    within,
    zeros,
)
from tensorsmith.kernels.sparse.products.accumulator import WORKSPACE_GAP
from tensorsmith.kernels.status import OK


@kernel
def fill_bsr_spgemm(
    task: int,
    a_indptr: Indices,
    a_indices: Indices,
    a_data: Values,
    b_indptr: Indices,
    b_indices: Indices,
    b_data: Values,
    width: int,
    workspace: NewIndicesOut,
    totals: Words,
    indptr: NewIndicesOut,
    indices: NewIndicesOut,
    data: ValuesOut,
    rows: Constant,
    inner: Constant,
    columns: Constant,
) -> int:
    """As `fill_spgemm`, for blocks of `rows` x `inner` times blocks of `inner` x `columns`.

    As in SciPy, a row's blocks come in the order that its products first reach them.
    """
    chunk, chunks, slot = my_share(task)
    first, last = rows_of_chunk(a_indptr, chunk, chunks)
    positions = window(workspace, slot * (width + WORKSPACE_GAP), width)
    free = sum_before(totals, chunk)
    for row in range(first, last):
        start, count = free, indptr[row + 1]
        indptr[row + 1] = start + count
        clear(window(data, start * rows * columns, count * rows * columns))
        for at in range(a_indptr[row], a_indptr[row + 1]):
            for entry in range(b_indptr[a_indices[at]], b_indptr[a_indices[at] + 1]):
                column = b_indices[entry]
                seen = within(positions[column] - (start + 1), count)
                position = choose(seen, positions[column] - 1, free)
                free += not seen
                positions[column], indices[position] = position + 1, column
                for top in range(rows):
                    target, factors = (position * rows + top) * columns, (at * rows + top) * inner
                    sums = load(data, target, columns)
                    for step in range(inner):
                        line = load(b_data, (entry * inner + step) * columns, columns)
                        # Rounded apart from the sum, so that what cancels in SciPy cancels here.
                        products = multiply_add(zeros(data, columns), a_data[factors + step], line)
                        sums = add(sums, products)
                    store(data, target, sums)
    return OK
