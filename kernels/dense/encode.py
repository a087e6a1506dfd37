"""Finding and writing the codes that `codes.decode` reads, and moving values into place."""

from typing import Annotated, Any

import numpy as np
from numba import types

from tensorsmith.kernels.compiler import Parameter, helper, kernel
from tensorsmith.kernels.job_board import my_share
from tensorsmith.kernels.span import (
    BytesOut,
    Indices,
    Items,
    ItemsOut,
    Span,
    Values,
    ValuesOut,
    Words,
    WordsOut,
    clear,
    local_words,
    window,
)
from tensorsmith.kernels.sparse.partition import even_share
from tensorsmith.kernels.status import OK, TOO_WIDE
from tensorsmith.kernels.vector import add, zero

SinglesOut = Annotated[Any, Parameter(None, lambda _: Span(types.float32, types.float32, True))]

TABLE_SIZE = 256
_BUCKETS = 2048


@helper
def _find_bucket(buckets: Any, known: Any, bits: int) -> int:
    """The bucket that holds one more than the place of `bits` in `known`, or else a free one."""
    bucket = (((bits ^ bits >> 32) * -0x61C8864680B583EB) >> 53) & (_BUCKETS - 1)
    while buckets[bucket] and known[buckets[bucket] - 1] != bits:
        bucket = (bucket + 1) & (_BUCKETS - 1)
    return bucket


@kernel
def find_distinct(task: int, values: Indices, found: WordsOut, counts: WordsOut) -> int:
    """List each chunk's distinct bit patterns in its row of `found`, or stop with TOO_WIDE."""
    chunk, chunks, _ = my_share(task)
    start, end = even_share(values.size, chunk, chunks)
    known, buckets = window(found, chunk * TABLE_SIZE, TABLE_SIZE), local_words(_BUCKETS)
    clear(buckets)
    count = differences = 0
    for at in range(start, end if end < start + 64 else start + 64):
        differences |= values[at] ^ values[start]
    # Where all are equal, as in a graph, one vector loop shows it.
    for at in range(start, start if differences else end):
        differences |= values[at] ^ values[start]
    for at in range(start, end if differences or start == end else start + 1):
        bucket = _find_bucket(buckets, known, values[at])
        if not buckets[bucket]:
            if count == TABLE_SIZE:
                return TOO_WIDE
            known[count], buckets[bucket] = values[at], count + 1
            count += 1
    counts[chunk] = count
    return OK


@kernel
def encode_by_table(task: int, values: Indices, known: Words, codes: BytesOut) -> int:
    """The place of each bit pattern in `known`, which lists them all."""
    chunk, chunks, _ = my_share(task)
    start, end = even_share(values.size, chunk, chunks)
    buckets = local_words(_BUCKETS)
    clear(buckets)
    for place in range(known.size):
        buckets[_find_bucket(buckets, known, known[place])] = place + 1
    for at in range(start, end):
        codes[at] = buckets[_find_bucket(buckets, known, values[at])] - 1
    return OK


@kernel
def narrow_floats(task: int, values: Values, singles: SinglesOut) -> int:
    """Round to float32, and report TOO_WIDE if that changed a number."""
    chunk, chunks, _ = my_share(task)
    start, end = even_share(values.size, chunk, chunks)
    changed = False
    for at in range(start, end):
        value = values[at]
        single = singles[at] = np.float32(value)
        changed |= (single != value) & (value == value)
    return TOO_WIDE if changed else OK


@kernel
def take_numbered(task: int, numbers: Indices, source: Items, target: ItemsOut) -> int:
    """target = source[numbers - 1], and zero where the number is 0. `source` must not be empty."""
    chunk, chunks, _ = my_share(task)
    start, end = even_share(numbers.size, chunk, chunks)
    for at in range(start, end):
        number = numbers[at]
        value = source[number - (number != 0)]
        target[at] = value if number else zero(source)
    return OK


@kernel
def sum_numbered(
    task: int, groups: Indices, numbers: Indices, source: Values, target: ValuesOut
) -> int:
    """target[i] = sum(source[numbers[groups[i] : groups[i + 1]] - 1])."""
    chunk, chunks, _ = my_share(task)
    first, last = even_share(target.size, chunk, chunks)
    for group in range(first, last):
        total = source[numbers[groups[group]] - 1]
        for at in range(groups[group] + 1, groups[group + 1]):
            total = add(total, source[numbers[at] - 1])
        target[group] = total
    return OK
