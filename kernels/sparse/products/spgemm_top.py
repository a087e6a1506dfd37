"""The largest entries of each row of CSR times CSR. Both operands must be sound.

A row is summed into a dense accumulator with no record of its columns. Its sums are then found by
a scan in vectors if they are many, or else by walking the same rows of B again.

`indptr[row + 1]` holds first the row's products, then its entries, and at last its end. `pieces`
has two words for each chunk and for their end: its first row, and its start in the result.
"""

from typing import Any

from tensorsmith.kernels.partition import rows_of_chunk
from tensorsmith.kernels.runtime.launcher import helper, kernel, my_share
from tensorsmith.kernels.runtime.signature import (
    Indices,
    ItemsOut,
    NewIndices,
    NewIndicesOut,
    Numbers,
    NumbersOut,
    Words,
    WordsOut,
)
from tensorsmith.kernels.simd import (
    bits_beyond,
    clear,
    load,
    lowest_bit,
    outranks,
    rank_key,
    value_of_key,
    window,
    zero,
)
from tensorsmith.kernels.sparse.products.accumulator import WORKSPACE_GAP, add_by_column, row_of
from tensorsmith.kernels.sparse.products.top_select import keep_best
from tensorsmith.kernels.status import OK

_MOST_PRODUCTS = 2**31 - 1
_LOWEST_KEY = -(2**63)
# What a row costs beside its products, and how many columns can be scanned for one of those.
_ROW_PRODUCTS, _SCANNED_PER_PRODUCT = 32, 8
_LANES = 32


@kernel
def count_products(
    task: int,
    a_indptr: Indices,
    a_indices: Indices,
    b_indptr: Indices,
    top: int,
    indptr: NewIndicesOut,
    totals: WordsOut,
) -> int:
    """A chunk's `totals` are its products, and about the fewest and the most entries it keeps."""
    chunk, chunks, _ = my_share(task)
    first, last = rows_of_chunk(a_indptr, chunk, chunks)
    work = fewest = most = 0
    for row in range(first, last):
        products = longest = 0
        at = a_indptr[row]
        while at < a_indptr[row + 1]:
            length = b_indptr[a_indices[at] + 1] - b_indptr[a_indices[at]]
            products, longest, at = products + length, max(longest, length), at + 1
        indptr[row + 1] = products if top > _MOST_PRODUCTS else min(products, _MOST_PRODUCTS)
        work, fewest, most = work + products, fewest + min(longest, top), most + min(products, top)
    totals[3 * chunk], totals[3 * chunk + 1], totals[3 * chunk + 2] = work, fewest, most
    return OK


@kernel
def cut_round(
    indptr: NewIndices, row: int, start: int, room: int, top: int, pieces: WordsOut
) -> int:
    """Cut the rows from `row` on that surely fit in `room` entries into pieces of equal work."""
    last, work, count = row, 0, pieces.size // 2 - 1
    while last + 1 < indptr.size and min(indptr[last + 1], top) <= room:
        room, work = room - min(indptr[last + 1], top), work + indptr[last + 1] + _ROW_PRODUCTS
        last += 1
    share, done = work // count + 1, 0
    for piece in range(count + 1):
        while row < last and done < piece * share:
            start, done = start + min(indptr[row + 1], top), done + indptr[row + 1] + _ROW_PRODUCTS
            row += 1
        pieces[2 * piece], pieces[2 * piece + 1] = row, start
    return OK


@helper
def _scan(sums: Any, width: int, keys: Any, columns: Any, top: int, floor: int) -> int:
    """Collect the best sums that are above `floor`, by a scan of the whole dense row.

    `floor` is not below the key of zero. A later column never wins a tie.
    """
    count, limit = 0, value_of_key(floor, sums)
    for left in range(0, width, _LANES):
        found = bits_beyond(load(sums, left, _LANES), limit)
        while found:
            column = left + lowest_bit(found)
            found &= found - 1
            keys[count], columns[count] = rank_key(sums[column]), column
            count += keys[count] > floor
            if count == keys.size:
                count = keep_best(keys, columns, count, top, top + top // 2)
                floor = keys[count - 1]
                limit = value_of_key(floor, sums)
    return count


@helper
def _walk(
    inner: Any, b: Any, sums: Any, stamps: Any, stamp: int, best: Any, floor: int, edge: int
) -> int:
    """Collect the best sums by walking the row's products again, and clear all the sums.

    A sum must outrank the key `floor` in the column `edge`.
    """
    (b_indptr, b_indices, _), (keys, columns, top), count = b, best, 0
    # A column met again holds zero. Stamps tell that from a sum of zero, while those could count.
    zeros_count = outranks(rank_key(zero(sums)), 0, floor, edge)
    for at in range(inner.size):
        entry, stop = b_indptr[inner[at]], b_indptr[inner[at] + 1]
        while entry < stop:
            while zeros_count and entry < stop and count < keys.size:
                column = b_indices[entry]
                keys[count], columns[count] = rank_key(sums[column]), column
                count += (stamps[column] != stamp) & outranks(keys[count], column, floor, edge)
                sums[column], stamps[column] = zero(sums), stamp
                entry += 1
            while entry < stop and count < keys.size:
                column = b_indices[entry]
                key, sums[column] = rank_key(sums[column]), zero(sums)
                entry += 1
                if outranks(key, column, floor, edge):
                    keys[count], columns[count] = key, column
                    count += 1
            if count == keys.size:
                count = keep_best(keys, columns, count, top, top + top // 2)
                floor, edge = keys[count - 1], columns[count - 1]
                zeros_count = outranks(rank_key(zero(sums)), 0, floor, edge)
    return count


@kernel
def fill_top(
    task: int,
    a_indptr: Indices,
    a_indices: Indices,
    a_data: Numbers,
    b_indptr: Indices,
    b_indices: Indices,
    b_data: Numbers,
    width: int,
    top: int,
    bound: Numbers,
    all_sums: NumbersOut,
    all_stamps: NewIndicesOut,
    buffers: WordsOut,
    capacity: int,
    pieces: Words,
    indptr: NewIndicesOut,
    indices: NewIndicesOut,
    data: NumbersOut,
) -> int:
    """Keep each row's `top` largest entries, of those above `bound` unless that is empty.

    A slot has a zero sum and a stamp for each column, and a buffer whose `capacity` is above `top`.
    """
    chunk, _, slot = my_share(task)
    pitch, own = width + WORKSPACE_GAP, slot * (2 * capacity + WORKSPACE_GAP)
    sums, stamps = window(all_sums, slot * pitch, pitch), window(all_stamps, slot * pitch, width)
    keys, columns = window(buffers, own, capacity), window(buffers, own + capacity, capacity)
    floor, edge = (rank_key(bound[0]), 0) if bound.size else (_LOWEST_KEY, width)
    b, free, zero_key = (b_indptr, b_indices, b_data), pieces[2 * chunk + 1], rank_key(zero(sums))
    for row in range(pieces[2 * chunk], pieces[2 * chunk + 2]):
        inner, factors = row_of(a_indptr, a_indices, a_data, row)
        add_by_column(inner, factors, b, sums)
        count, is_settled = 0, False
        if indptr[row + 1] * _SCANNED_PER_PRODUCT > width:
            count = _scan(sums, width, keys, columns, top, max(floor, zero_key))
            # A scan cannot tell a stored zero from an empty cell, so it took positive sums only.
            is_settled = count >= top or not outranks(zero_key, 0, floor, edge)
        if is_settled:
            clear(window(sums, 0, width))
        else:
            count = _walk(inner, b, sums, stamps, row + 1, (keys, columns, top), floor, edge)
        if count > top:
            count = keep_best(keys, columns, count, top, top)
        for at in range(count):
            indices[free + at], data[free + at] = columns[at], value_of_key(keys[at], data)
        indptr[row + 1], free = count, free + count
    return OK


@kernel
def close_gaps(pieces: Words, indptr: NewIndicesOut, indices: NewIndicesOut, data: ItemsOut) -> int:
    """Move each piece's entries up to those before, and turn its rows' counts into their ends."""
    for piece in range(pieces.size // 2 - 1):
        first, last, start = pieces[2 * piece], pieces[2 * piece + 2], pieces[2 * piece + 1]
        for row in range(first, last):
            indptr[row + 1] += indptr[row]
        to = indptr[first]
        for at in range(indptr[last] - to if to < start else 0):
            indices[to + at], data[to + at] = indices[start + at], data[start + at]
    return OK
