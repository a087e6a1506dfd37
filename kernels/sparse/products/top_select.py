"""Keeping the best few of a stream of entries, without a heap's unpredictable branches.

An entry is a `rank_key` and a column. Those that outrank a floor are appended to a buffer. When
that is full, partitioning drops the worse ones, and the floor rises to the last that stays.
"""

from typing import Any

from tensorsmith.kernels.runtime.launcher import helper
from tensorsmith.kernels.simd import outranks


@helper
def keep_best(keys: Any, columns: Any, count: int, least: int, most: int) -> int:
    """Quickselect: put the best `least` to `most` of `count` entries first, their worst last.

    Returns how many those are. No two entries share a column, so none are equal.
    """
    low, high, state = 0, count, count
    while True:
        # A pivot from a random place, so that no order of the entries takes quadratic time.
        state = state * 6364136223846793005 + 1442695040888963407
        chosen = low + (((state >> 40) & 0xFFFFFF) * (high - low) >> 24)
        pivot_key, pivot_column = keys[chosen], columns[chosen]
        keys[chosen], columns[chosen] = keys[high - 1], columns[high - 1]
        better = low
        for at in range(low, high - 1):
            key, column = keys[at], columns[at]
            keys[at], columns[at] = keys[better], columns[better]
            keys[better], columns[better] = key, column
            better += outranks(key, column, pivot_key, pivot_column)
        keys[high - 1], columns[high - 1] = keys[better], columns[better]
        keys[better], columns[better] = pivot_key, pivot_column
        if better < least - 1:
            low = better + 1
        elif better >= most:
            high = better
        else:
            return better + 1
