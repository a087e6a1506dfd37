"""Putting a CSR matrix beside others, in a wider one."""

from tensorsmith.kernels.partition import rows_of_chunk
from tensorsmith.kernels.runtime.launcher import kernel, my_share
from tensorsmith.kernels.runtime.signature import Indices, IndicesOut, Items, ItemsOut
from tensorsmith.kernels.status import OK


@kernel
def append_rows(
    task: int,
    indptr: Indices,
    indices: Indices,
    data: Items,
    left: int,
    cursors: IndicesOut,
    new_indices: IndicesOut,
    new_data: ItemsOut,
) -> int:
    """Each row of a sound `indptr` goes to its cursor, which moves on. Columns shift by `left`."""
    chunk, chunks, _ = my_share(task)
    first, last = rows_of_chunk(indptr, chunk, chunks)
    for row in range(first, last):
        start, to = indptr[row], cursors[row]
        count = indptr[row + 1] - start
        for step in range(count):
            new_indices[to + step] = left + indices[start + step]
            new_data[to + step] = data[start + step]
        cursors[row] = to + count
    return OK
