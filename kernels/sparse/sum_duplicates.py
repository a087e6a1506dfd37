"""Adding up the repeated entries of a CSR matrix whose rows are sorted."""

from tensorsmith.kernels.compiler import kernel
from tensorsmith.kernels.job_board import my_share
from tensorsmith.kernels.span import Indices, NewIndicesOut, Values, ValuesOut, Words, WordsOut
from tensorsmith.kernels.sparse.partition import rows_of_chunk, sum_before
from tensorsmith.kernels.status import OK
from tensorsmith.kernels.vector import add


@kernel
def count_distinct(task: int, indptr: Indices, indices: Indices, totals: WordsOut) -> int:
    """The number of distinct positions in each chunk."""
    chunk, chunks, _ = my_share(task)
    first, last = rows_of_chunk(indptr, chunk, chunks)
    total = 0
    for row in range(first, last):
        previous = -1
        for at in range(indptr[row], indptr[row + 1]):
            total += indices[at] != previous
            previous = indices[at]
    totals[chunk] = total
    return OK


@kernel
def sum_duplicates(
    task: int,
    indptr: Indices,
    indices: Indices,
    data: Values,
    totals: Words,
    new_indptr: NewIndicesOut,
    new_indices: NewIndicesOut,
    new_data: ValuesOut,
) -> int:
    """Write each position once, with the sum of its values. `new_indptr[0]` is left alone."""
    chunk, chunks, _ = my_share(task)
    first, last = rows_of_chunk(indptr, chunk, chunks)
    place = sum_before(totals, chunk)
    for row in range(first, last):
        previous = -1
        for at in range(indptr[row], indptr[row + 1]):
            if indices[at] == previous:
                new_data[place - 1] = add(new_data[place - 1], data[at])
            else:
                previous = indices[at]
                new_indices[place], new_data[place] = previous, data[at]
                place += 1
        new_indptr[row + 1] = place
    return OK
