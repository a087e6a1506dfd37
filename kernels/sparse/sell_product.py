"""Sliced ELL times a dense operand. Padding is masked, so it never meets an inf or a NaN."""

from tensorsmith.kernels.codes import Codes, decode, decode_diagonal
from tensorsmith.kernels.compiler import Lanes, kernel
from tensorsmith.kernels.gathers import indices_at, pick
from tensorsmith.kernels.job_board import my_share
from tensorsmith.kernels.lanes import each_lane, lanes_longer
from tensorsmith.kernels.span import Indices, Offsets, Values, ValuesOut, Words, prefetch, window
from tensorsmith.kernels.sparse.partition import pass_width, rows_of_chunk
from tensorsmith.kernels.sparse.sell_convert import (
    BASE,
    FIRST_ROW,
    FULL_STEPS,
    HEADER,
    SHIFTED,
    SLICE,
    STEPS,
)
from tensorsmith.kernels.status import OK
from tensorsmith.kernels.tiles import load_ends, store_ends, zero_ends
from tensorsmith.kernels.vector import add, load, multiply_add, store, zeros

_AHEAD = 256


@kernel
def sell_times_vector(
    task: int,
    rows: Indices,
    lengths: Indices,
    headers: Indices,
    starts: Words,
    offsets: Offsets,
    codes: Codes,
    table: Values,
    x: Values,
    y: ValuesOut,
) -> int:
    """y = A @ x, with one row in each lane: no sums across lanes and no branch for each row."""
    chunk, chunks, _ = my_share(task)
    number, last = rows_of_chunk(starts, chunk, chunks)
    while number < last:
        header, at = window(headers, number * HEADER, HEADER), starts[number] * SLICE
        near = window(x, header[BASE], x.size - header[BASE])
        sums, step = zeros(y, SLICE), header[FULL_STEPS]
        end = at + step * SLICE
        if header[SHIFTED]:
            while at < end:
                prefetch(codes, at + _AHEAD)
                values = decode_diagonal(codes, table, at, SLICE)
                sums = multiply_add(sums, values, load(near, offsets[at], SLICE))
                at += SLICE
        while at < end:
            prefetch(codes, at + _AHEAD)
            sums = multiply_add(
                sums, decode(codes, table, at, SLICE), pick(near, indices_at(offsets, at, SLICE))
            )
            at += SLICE
        while step < header[STEPS]:
            values, picked = (
                decode(codes, table, at, SLICE),
                pick(near, indices_at(offsets, at, SLICE)),
            )
            products = multiply_add(zeros(y, SLICE), values, picked)
            sums = add(sums, lanes_longer(products, load(lengths, number * SLICE, SLICE), step))
            at, step = at + SLICE, step + 1
        if header[FIRST_ROW]:
            store(y, header[FIRST_ROW] - 1, sums)
        else:
            place = number * SLICE
            for total in each_lane(sums):
                if place < y.size:
                    y[rows[place]] = total
                place += 1
        number += 1
    return OK


@kernel
def sell_times_block(
    task: int,
    rows: Indices,
    lengths: Indices,
    headers: Indices,
    starts: Words,
    offsets: Offsets,
    data: Values,
    x: Values,
    width: int,
    y: ValuesOut,
    lanes: Lanes,
) -> int:
    """y = A @ x for a C-ordered x and `width >= lanes`."""
    chunk, chunks, _ = my_share(task)
    first, last = rows_of_chunk(starts, chunk, chunks)
    height = y.size // width
    for place in range(first * SLICE, last * SLICE if last * SLICE < height else height):
        number, target = place // SLICE, rows[place] * width
        start, base = starts[number] * SLICE + place % SLICE, headers[number * HEADER + BASE]
        left, end = 0, start + lengths[place] * SLICE
        while left < width:
            right = left + pass_width(width - left, lanes) - lanes
            sums, at = zero_ends(y, lanes), start
            while at < end:
                source = (base + offsets[at]) * width
                sums = multiply_add(
                    sums, data[at], load_ends(x, source + left, source + right, lanes)
                )
                at += SLICE
            store_ends(y, target + left, target + right, sums)
            left = right + lanes
    return OK
