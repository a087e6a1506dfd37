"""A stable sort of each row of a CSR matrix by column, in place."""

from typing import Any

from tensorsmith.kernels.partition import rows_of_chunk
from tensorsmith.kernels.runtime.launcher import helper, kernel, my_share
from tensorsmith.kernels.runtime.signature import Indices, IndicesOut, ItemsOut, WordsOut
from tensorsmith.kernels.simd import bits_above, choose, clear, copy_items, count_bits, load, window
from tensorsmith.kernels.status import DUPLICATES, OK

_LANES = 16
# A row's workspace must hold this many entries more than the row.
SPARE_ENTRIES = _LANES
_DIGIT_BITS = 8
COUNTERS = 1 << _DIGIT_BITS
_LONGEST_INSERTED = 8
_LONGEST_RANKED = 128


@helper
def _rank_sort(keys: Any, items: Any, old_keys: Any, old_items: Any, ties: Any) -> None:
    """Place each entry by counting the larger keys: quadratic, but in vectors and unbranched."""
    size = keys.size
    at = 0
    while at < size:
        old_keys[at], old_items[at], ties[at] = keys[at], items[at], 0
        at += 1
    for step in range(_LANES):
        old_keys[size + step] = 0
    while at > 0:
        at -= 1
        key, larger, block = old_keys[at], 0, 0
        while block < size:
            larger += count_bits(bits_above(load(old_keys, block, _LANES), -1, 0, key))
            block += _LANES
        position = size - 1 - larger - ties[larger]
        ties[larger] += 1
        keys[position], items[position] = key, old_items[at]


@helper
def _insertion_sort(keys: Any, items: Any) -> None:
    """Sink each entry by exchanges that never branch, since their outcome is a coin toss."""
    for end in range(1, keys.size):
        key, item = keys[end], items[end]
        while end > 0:
            end -= 1
            other_key, other_item = keys[end], items[end]
            sinks = key < other_key
            keys[end + 1], items[end + 1] = (
                choose(sinks, other_key, key),
                choose(sinks, other_item, item),
            )
            key, item = choose(sinks, key, other_key), choose(sinks, item, other_item)
        keys[0], items[0] = key, item


@helper
def _radix_sort(keys: Any, items: Any, other_keys: Any, other_items: Any, counts: Any) -> None:
    size, used = keys.size, 0
    for at in range(size):
        used |= keys[at]
    shift, swapped = 0, False
    while shift < 64 and used >> shift:
        clear(counts)
        for at in range(size):
            counts[(keys[at] >> shift) & (COUNTERS - 1)] += 1
        position = 0
        for digit in range(COUNTERS):
            counts[digit], position = position, position + counts[digit]
        for at in range(size):
            key = keys[at]
            digit = (key >> shift) & (COUNTERS - 1)
            position = counts[digit]
            counts[digit] = position + 1
            other_keys[position], other_items[position] = key, items[at]
        keys, other_keys, items, other_items = other_keys, keys, other_items, items
        shift, swapped = shift + _DIGIT_BITS, not swapped
    if swapped:
        for at in range(size):
            other_keys[at], other_items[at] = keys[at], items[at]


@helper
def _rises(keys: Any) -> bool:
    at = 1
    while at < keys.size and keys[at - 1] < keys[at]:
        at += 1
    return bool(at >= keys.size)


@helper
def _falls(keys: Any) -> bool:
    at = 1
    while at < keys.size and keys[at - 1] > keys[at]:
        at += 1
    return bool(at >= keys.size)


@helper
def reverse(keys: Any, items: Any) -> None:
    low, high = 0, keys.size - 1
    while low < high:
        keys[low], keys[high] = keys[high], keys[low]
        items[low], items[high] = items[high], items[low]
        low, high = low + 1, high - 1


@kernel
def sort_rows(
    task: int,
    indptr: Indices,
    indices: IndicesOut,
    data: ItemsOut,
    spare_indices: IndicesOut,
    spare_data: ItemsOut,
    counters: WordsOut,
    room: int,
    stop_at_duplicates: bool,
) -> int:
    """Sort every row, and report DUPLICATES. A slot has `room` spare entries and COUNTERS.

    To stop at a row with duplicates and leave it as it was, a slot needs twice those entries.
    """
    chunk, chunks, slot = my_share(task)
    first, last = rows_of_chunk(indptr, chunk, chunks)
    own = slot * room * (2 if stop_at_duplicates else 1)
    spare_keys, spare_items = window(spare_indices, own, room), window(spare_data, own, room)
    counts = window(counters, slot * COUNTERS, COUNTERS)
    status = OK
    for row in range(first, last):
        start, size = indptr[row], indptr[row + 1] - indptr[row]
        keys, items = window(indices, start, size), window(data, start, size)
        if _rises(keys):
            continue
        if _falls(keys):  # as after a product with a diagonal matrix
            reverse(keys, items)
            continue
        if stop_at_duplicates:
            copy_items(keys, window(spare_indices, own + room, size))
            copy_items(items, window(spare_data, own + room, size))
        if size <= _LONGEST_INSERTED:
            _insertion_sort(keys, items)
        elif size <= _LONGEST_RANKED:
            _rank_sort(keys, items, spare_keys, spare_items, counts)
        else:
            _radix_sort(keys, items, spare_keys, spare_items, counts)
        if status == OK and not _rises(keys):
            status = DUPLICATES
            if stop_at_duplicates:
                copy_items(window(spare_indices, own + room, size), keys)
                copy_items(window(spare_data, own + room, size), items)
                break
    return status


@kernel
def longest_row(task: int, indptr: Indices, longest: WordsOut) -> int:
    """The length of the longest row of each chunk."""
    chunk, chunks, _ = my_share(task)
    first, last = rows_of_chunk(indptr, chunk, chunks)
    most = 0
    for row in range(first, last):
        size = indptr[row + 1] - indptr[row]
        most = size if size > most else most
    longest[chunk] = most
    return OK
