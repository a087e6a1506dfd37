"""Joining many matrices of bytes side by side, with the copy engine's movers.

Each block of the result is finished before the next, so narrow inputs do not each pass over it.
"""

from tensorsmith.kernels.compiler import kernel
from tensorsmith.kernels.dense.mover_frame import (
    COUNT,
    DEST_STEP,
    LENGTH,
    MOVER,
    PLACES,
    SOURCE_STEP,
    STAGE_WORDS,
    caller_of,
)
from tensorsmith.kernels.dense.movers import RUN_MOVERS
from tensorsmith.kernels.dense.region import Region, RegionOut, address_of
from tensorsmith.kernels.job_board import my_share
from tensorsmith.kernels.span import Words, clear, local_words
from tensorsmith.kernels.status import OK

_ONE_PLACE = STAGE_WORDS + 2
_move = caller_of(list(RUN_MOVERS.values()))


@kernel
def locate(array: Region) -> int:
    """The address of a C-ordered array's data."""
    address: int = address_of(array)
    return address


@kernel
def join_rows(
    task: int,
    dest: RegionOut,
    addresses: Words,
    starts: Words,
    first_inputs: Words,
    mover_by_length: Words,
    tall: int,
    wide: int,
) -> int:
    """Input k fills bytes `starts[k]` to `starts[k + 1]` of each row of `dest`.

    Blocks are `tall` rows of `wide` bytes, and `first_inputs` has the input at each one's left.
    """
    chunk, chunks, _ = my_share(task)
    total, across = starts[addresses.size], first_inputs.size
    rows, base, longest = dest.size // total, address_of(dest), mover_by_length.size - 1
    blocks = (rows + tall - 1) // tall * across
    stage = local_words(_ONE_PLACE)
    clear(stage)
    stage[DEST_STEP], stage[PLACES] = total, 1

    status = OK
    for block in range(blocks * chunk // chunks, blocks * (chunk + 1) // chunks):
        row, column = block // across * tall, block % across * wide
        stage[COUNT] = tall if row + tall < rows else rows - row
        right = column + wide if column + wide < total else total
        source = first_inputs[block % across]
        while column < right:
            start, end, address = starts[source], starts[source + 1], addresses[source]
            length, width = (end if end < right else right) - column, end - start
            stage[MOVER] = mover_by_length[length if length < longest else longest]
            stage[LENGTH], stage[SOURCE_STEP] = length, width
            reading = address + row * width + column - start, address, address + rows * width
            writing = base + row * total + column, base, base + dest.size
            status |= _move(stage, 0, reading, writing)
            column += length
            source += 1
    return status
