"""Between CSR and block rows, whose blocks are `height` by `width` and row-major."""

from tensorsmith.kernels.compiler import kernel
from tensorsmith.kernels.job_board import my_share
from tensorsmith.kernels.span import (
    Indices,
    Items,
    ItemsOut,
    NewIndicesOut,
    clear,
    local_words,
    window,
)
from tensorsmith.kernels.sparse.partition import even_share, rows_of_chunk
from tensorsmith.kernels.status import OK

LARGEST_BLOCK = 8


@kernel
def merge_rows(
    task: int,
    indptr: Indices,
    indices: Indices,
    data: Items,
    size: int,
    step: int,
    block_indptr: NewIndicesOut,
    block_indices: NewIndicesOut,
    blocks: ItemsOut,
) -> int:
    """Merge each `size` rows, sorted and free of duplicates, into square blocks.

    With no `blocks` it only counts those of every `step`th block row, into `block_indptr`.
    """
    chunk, chunks, _ = my_share(task)
    first, last = even_share(block_indptr.size - 1, chunk, chunks)
    cursors, filling = local_words(LARGEST_BLOCK), blocks.size > 0
    for number in range(first, last):
        top = number * step * size
        for row in range(size):
            cursors[row] = indptr[top + row]
        block, left = block_indptr[number] if filling else 0, -size
        if filling:
            clear(
                window(
                    blocks, block * size * size, (block_indptr[number + 1] - block) * size * size
                )
            )
        # Each round takes the entries of one block, and finds the first column after it.
        while True:
            following = -1
            for row in range(size):
                at, end = cursors[row], indptr[top + row + 1]
                while at < end and indices[at] < left + size:
                    if filling:
                        blocks[((block - 1) * size + row) * size + indices[at] - left] = data[at]
                    at += 1
                cursors[row] = at
                if at < end and (following < 0 or indices[at] < following):
                    following = indices[at]
            if following < 0:
                break
            column = following // size
            if filling:
                block_indices[block] = column
            block, left = block + 1, column * size
        if not filling:
            block_indptr[number] = block
    return OK


@kernel
def split_blocks(
    task: int,
    block_indptr: Indices,
    block_indices: Indices,
    blocks: Items,
    height: int,
    width: int,
    indptr: NewIndicesOut,
    indices: NewIndicesOut,
    data: ItemsOut,
) -> int:
    """The CSR form of a sound BSR matrix, zeros included. `indptr[0]` is left alone."""
    chunk, chunks, _ = my_share(task)
    first, last = rows_of_chunk(block_indptr, chunk, chunks)
    for number in range(first, last):
        place = block_indptr[number] * height * width
        for row in range(height):
            for block in range(block_indptr[number], block_indptr[number + 1]):
                left, source = block_indices[block] * width, (block * height + row) * width
                for column in range(width):
                    indices[place], data[place] = left + column, blocks[source + column]
                    place += 1
            indptr[number * height + row + 1] = place
    return OK
