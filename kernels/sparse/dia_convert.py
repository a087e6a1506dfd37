"""Between CSR and diagonals. As in SciPy, `strips[k, column]` is on the diagonal `offsets[k]`.

The diagonal of an entry is numbered `column - row + height - 1`, which is never negative.
"""

from tensorsmith.kernels.compiler import kernel
from tensorsmith.kernels.guards import within
from tensorsmith.kernels.job_board import my_share
from tensorsmith.kernels.span import BytesOut, Indices, Items, ItemsOut, NewIndicesOut, Words
from tensorsmith.kernels.sparse.partition import even_share, rows_of_chunk
from tensorsmith.kernels.status import OK


@kernel
def mark_diagonals(task: int, indptr: Indices, indices: Indices, used: BytesOut) -> int:
    """Mark each diagonal that holds an entry."""
    chunk, chunks, _ = my_share(task)
    first, last = rows_of_chunk(indptr, chunk, chunks)
    for row in range(first, last):
        shift = indptr.size - 2 - row
        for at in range(indptr[row], indptr[row + 1]):
            # Reading first lets the threads share the cache line.
            if not used[indices[at] + shift]:
                used[indices[at] + shift] = 1
    return OK


@kernel
def fill_diagonals(
    task: int,
    indptr: Indices,
    indices: Indices,
    data: Items,
    offsets: Words,
    strips: ItemsOut,
    width: int,
) -> int:
    """Copy the entries that lie on the rising `offsets`, from sorted rows, over zeros."""
    chunk, chunks, _ = my_share(task)
    first, last = rows_of_chunk(indptr, chunk, chunks)
    for row in range(first, last):
        strip = 0
        for at in range(indptr[row], indptr[row + 1]):
            column = indices[at]
            while strip < offsets.size and offsets[strip] < column - row:
                strip += 1
            if strip < offsets.size and offsets[strip] == column - row:
                strips[strip * width + column] = data[at]
    return OK


@kernel
def list_diagonals(
    task: int,
    offsets: Words,
    order: Words,
    strips: Items,
    length: int,
    width: int,
    indptr: NewIndicesOut,
    indices: NewIndicesOut,
    data: ItemsOut,
) -> int:
    """Write the cells of columns below `width` as CSR, or with no `data` count each row's.

    `offsets` rise, and `order` gives the strip of each.
    """
    chunk, chunks, _ = my_share(task)
    first, last = even_share(indptr.size - 1, chunk, chunks)
    low = high = offsets.size
    for row in range(first, last):
        while low > 0 and row + offsets[low - 1] >= 0:
            low -= 1
        while high > low and not within(row + offsets[high - 1], width):
            high -= 1
        if data.size == 0:
            indptr[row] = high - low
            continue
        for strip in range(low, high):
            place, column = indptr[row] + strip - low, row + offsets[strip]
            indices[place], data[place] = column, strips[order[strip] * length + column]
    return OK
