"""Joining many matrices of bytes side by side, with the copy engine's movers.

Each block of the result is finished before the next, so narrow inputs do not each pass over it.
"""

from tensorsmith.kernels.mover_table import (
    COUNT,
    DEST_STEP,
    LENGTH,
    MOVER,
    SOURCE_STEP,
    STAGE_WORDS,
    STARTS,
)
from tensorsmith.kernels.partition import even_share
from tensorsmith.kernels.runtime.launcher import kernel, my_share
from tensorsmith.kernels.runtime.signature import (
    Constant,
    Handles,
    Items,
    ItemsOut,
    RegionOut,
    Words,
)
from tensorsmith.kernels.simd import (
    address_of,
    checked,
    clear,
    extent_of,
    fields_of,
    is_plain,
    local_words,
    move_runs,
)
from tensorsmith.kernels.status import OK, TOO_WIDE

_ONE_START = STAGE_WORDS + 2
_BLOCK_BYTES = 16384
# The least that a block should take from an input, and write, in one piece.
_PIECE = 512
UNSUITED = -1


@kernel
def joined_extent(arrays: Handles, axis: int) -> int:
    """The result's extent on an axis, if plain arrays of one dtype object agree on the others."""
    first, total = arrays[0], 0
    if not is_plain(first):
        return UNSUITED
    rank, _, dtype = fields_of(first)
    joined = axis + rank if axis < 0 else axis
    if not 0 <= joined < rank:
        return UNSUITED
    for number in range(arrays.size):
        array = arrays[number]
        if not is_plain(array):
            return UNSUITED
        its_rank, _, its_dtype = fields_of(array)
        if its_rank != rank or its_dtype != dtype:
            return UNSUITED
        for other in range(rank):
            if other != joined and extent_of(array, other) != extent_of(first, other):
                return UNSUITED
        if extent_of(array, joined) >= 1 << 62 or total >= 1 << 62:
            return UNSUITED
        total += extent_of(array, joined)
    return total


@kernel
def join_rows(
    task: int, dest: RegionOut, arrays: Handles, axis: int, rows: int, unit: int, movers: Words
) -> int:
    """Each array gives each of `rows` rows of `dest` `unit` bytes for each index of its `axis`.

    The arrays are C-ordered and agree in shape. `movers` has the mover for each length of run.
    """
    chunk, chunks, _ = my_share(task)
    total, base, longest = dest.size // rows, address_of(dest), movers.size - 1
    tall = max(1, min(rows, max(_BLOCK_BYTES, _PIECE * arrays.size) // total))
    wide = max(_PIECE, 4 * _BLOCK_BYTES // tall)
    across = (total + wide - 1) // wide
    blocks = (rows + tall - 1) // tall * across
    stage = local_words(_ONE_START)
    clear(stage)
    stage[DEST_STEP], stage[STARTS] = total, 1

    status, source, start = OK, 0, 0
    for block in range(blocks * chunk // chunks, blocks * (chunk + 1) // chunks):
        row, column = block // across * tall, block % across * wide
        if not column:
            source = start = 0
        stage[COUNT], right = min(tall, rows - row), min(column + wide, total)
        while column < right:
            array = arrays[checked(source, arrays.size)]
            width, address = extent_of(array, axis) * unit, fields_of(array)[1]
            length = min(start + width, right) - column
            if length > 0:
                stage[MOVER] = movers[min(length, longest)]
                stage[LENGTH], stage[SOURCE_STEP] = length, width
                reading = address + row * width + column - start, address, address + rows * width
                writing = base + row * total + column, base, base + dest.size
                status |= move_runs(stage, 0, reading, writing)
                column += length
            if start + width <= column:
                source, start = source + 1, start + width
    return status


@kernel
def interleave(
    task: int, dest: ItemsOut, count: Constant, a: Items, b: Items, c: Items, d: Items
) -> int:
    """Join the first `count` arrays as columns, in vectors. TOO_WIDE unless each is one column."""
    chunk, chunks, _ = my_share(task)
    rows = dest.size // count
    if a.size != rows or b.size != rows or c.size != rows or d.size != rows:
        return TOO_WIDE
    start, end = even_share(rows, chunk, chunks)
    for row in range(start, end):
        dest[row * count], dest[row * count + 1] = a[row], b[row]
        if count > 2:
            dest[row * count + 2] = c[row]
        if count > 3:
            dest[row * count + 3] = d[row]
    return OK
