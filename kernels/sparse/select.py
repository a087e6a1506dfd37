"""Taking some of a sound CSR matrix's entries, and checking that its rows are sorted."""

from tensorsmith.kernels.compiler import kernel
from tensorsmith.kernels.job_board import my_share
from tensorsmith.kernels.span import Bytes, Indices, IndicesOut, Items, ItemsOut
from tensorsmith.kernels.sparse.partition import rows_of_chunk
from tensorsmith.kernels.status import OK, UNSORTED


@kernel
def select_entries(
    task: int,
    indptr: Indices,
    indices: Indices,
    data: Items,
    shortest: int,
    wanted: Bytes,
    new_indptr: IndicesOut,
    new_indices: IndicesOut,
    new_data: ItemsOut,
) -> int:
    """Copy the entries on `wanted` diagonals (numbered as in `dia_convert`) of rows long enough.

    With no `new_data` it only counts each row's, into `new_indptr`.
    """
    chunk, chunks, _ = my_share(task)
    first, last = rows_of_chunk(indptr, chunk, chunks)
    for row in range(first, last):
        at, end, shift = indptr[row], indptr[row + 1], indptr.size - 2 - row
        if new_data.size == 0:
            count = 0
            for each in range(at, end if end - at >= shortest else at):
                count += wanted[indices[each] + shift]
            new_indptr[row] = count
            continue
        place = new_indptr[row]
        while place < new_indptr[row + 1]:
            new_indices[place], new_data[place] = indices[at], data[at]
            place, at = place + wanted[indices[at] + shift], at + 1
    return OK


@kernel
def check_order(task: int, indptr: Indices, indices: Indices) -> int:
    """UNSORTED unless the columns of every row rise strictly."""
    chunk, chunks, _ = my_share(task)
    first, last = rows_of_chunk(indptr, chunk, chunks)
    start, end, falls = indptr[first], indptr[last], 0
    # All falls are counted in one vector loop, and those between two rows taken off again.
    for at in range(start + 1, end):
        falls += indices[at] <= indices[at - 1]
    for row in range(first, last):
        at = indptr[row]
        if start < at < indptr[row + 1]:
            falls -= indices[at] <= indices[at - 1]
    return UNSORTED if falls else OK
