"""A stable counting sort of entries by a key: the core of CSR to CSC and of COO to CSR.

Each chunk of the entries has its own row of cursors, one for each key. The last chunk uses `ends`,
which is `indptr[1:]` of the result: once every entry is placed, it holds where each group ends.
"""

from tensorsmith.kernels.compiler import kernel
from tensorsmith.kernels.dense.parts import part_of
from tensorsmith.kernels.job_board import my_share
from tensorsmith.kernels.span import (
    Indices,
    Items,
    ItemsOut,
    NewIndices,
    NewIndicesOut,
    Words,
    WordsOut,
    checked,
    clear,
    prefetch,
)
from tensorsmith.kernels.sparse.partition import even_share, row_of_entry, sum_before
from tensorsmith.kernels.status import OK

_AHEAD = 16


@kernel
def count_keys(task: int, keys: Indices, ends: NewIndicesOut, cursors: NewIndicesOut) -> int:
    """Count each chunk's entries by key, checking the keys."""
    chunk, chunks, _ = my_share(task)
    counts = part_of(ends, cursors, chunks - 1 - chunk)
    clear(counts)
    start, end = even_share(keys.size, chunk, chunks)
    while start + 4 <= end:
        for step in range(4):
            counts[checked(keys[start + step], counts.size)] += 1
        start += 4
    for at in range(start, end):
        counts[checked(keys[at], counts.size)] += 1
    return OK


@kernel
def total_counts(task: int, ends: NewIndices, cursors: NewIndices, totals: WordsOut) -> int:
    """The number of entries in each chunk of the keys."""
    chunk, chunks, _ = my_share(task)
    first, last = even_share(ends.size, chunk, chunks)
    total = 0
    for part in range(cursors.size // ends.size + 1):
        counts = part_of(ends, cursors, part)
        for key in range(first, last):
            total += counts[key]
    totals[chunk] = total
    return OK


@kernel
def start_cursors(task: int, ends: NewIndicesOut, cursors: NewIndicesOut, totals: Words) -> int:
    """Turn each count into the place of the first entry that it counts."""
    chunk, chunks, _ = my_share(task)
    first, last = even_share(ends.size, chunk, chunks)
    place = sum_before(totals, chunk)
    for key in range(first, last):
        at = key + cursors.size - ends.size
        while at >= 0:
            cursors[at], place = place, place + cursors[at]
            at -= ends.size
        ends[key], place = place, place + ends[key]
    return OK


@kernel
def place_compressed(
    task: int,
    indptr: Indices,
    keys: Indices,
    data: Items,
    ends: NewIndicesOut,
    cursors: NewIndicesOut,
    new_indices: NewIndicesOut,
    new_data: ItemsOut,
    fetch_ahead: bool,
) -> int:
    """Move each entry of a sound CSR matrix to its key's group, with its row as the index."""
    chunk, chunks, _ = my_share(task)
    cursor = part_of(ends, cursors, chunks - 1 - chunk)
    at, last = even_share(keys.size, chunk, chunks)
    fetch_until = last - 2 * _AHEAD if fetch_ahead else 0
    row = row_of_entry(indptr, at)
    while at < last:
        end = indptr[row + 1] if indptr[row + 1] < last else last
        while at < end:
            if at < fetch_until:
                prefetch(cursor, keys[at + 2 * _AHEAD])
                coming = cursor[keys[at + _AHEAD]]
                prefetch(new_indices, coming)
                prefetch(new_data, coming)
            key, value = keys[at], data[at]
            place = cursor[key]
            cursor[key] = place + 1
            new_indices[place] = row
            new_data[place] = value
            at += 1
        row += 1
    return OK


@kernel
def place_coordinates(
    task: int,
    others: Indices,
    keys: Indices,
    data: Items,
    ends: NewIndicesOut,
    cursors: NewIndicesOut,
    new_indices: NewIndicesOut,
    new_data: ItemsOut,
    fetch_ahead: bool,
) -> int:
    """Move each entry to its key's group, with its other coordinate as the index."""
    chunk, chunks, _ = my_share(task)
    cursor = part_of(ends, cursors, chunks - 1 - chunk)
    start, last = even_share(keys.size, chunk, chunks)
    fetch_until = last - 2 * _AHEAD if fetch_ahead else 0
    for at in range(start, last):
        if at < fetch_until:
            prefetch(cursor, keys[at + 2 * _AHEAD])
            coming = cursor[keys[at + _AHEAD]]
            prefetch(new_indices, coming)
            prefetch(new_data, coming)
        place = cursor[keys[at]]
        cursor[keys[at]] = place + 1
        new_indices[place] = others[at]
        new_data[place] = data[at]
    return OK
