"""Connected components, as groups of the runs that a mask's rows are made of.

A row is whole words of bits. Runs are numbered in the order of the scan, and a pixel's run is found
by counting the starts before it. Unless neighbours in a row are `joined`, each pixel is a run.
"""

from typing import Any

from tensorsmith.kernels.dense.union_find import join
from tensorsmith.kernels.partition import even_share
from tensorsmith.kernels.runtime.launcher import helper, kernel, my_share
from tensorsmith.kernels.runtime.signature import Bytes, Ints, IntsOut, NumbersOut, Words, WordsOut
from tensorsmith.kernels.simd import (
    bits_above,
    converted,
    count_bits,
    lane_count,
    load,
    lowest_bit,
    registers_of,
    repeated,
    store,
    window,
)
from tensorsmith.kernels.status import OK

# A link to an earlier row: its steps along the three axes, and whether it adds anything only where
# the pixel straight ahead is off.
LINK = 4


@helper
def _starts(word: int, before: int, is_joined: bool) -> int:
    return word & ~(word << 1 | (before >> 63 & 1)) if is_joined else word


@kernel
def pack_rows(
    task: int, mask: Bytes, width: int, is_joined: bool, bits: WordsOut, counts: IntsOut
) -> int:
    """`counts` gets how many runs start in each word."""
    chunk, chunks, _ = my_share(task)
    words = (width + 63) >> 6
    first, last = even_share(mask.size // width, chunk, chunks)
    for row in range(first, last):
        before = 0
        for number in range(words):
            at, left, word = row * width + 64 * number, width - 64 * number, 0
            if at + 64 <= mask.size:
                word = bits_above(load(mask, at, 64), 255, 0, 0)
                word &= (1 << left) - 1 if left < 64 else -1
            else:
                for bit in range(left):
                    word |= (mask[at + bit] != 0) << bit
            bits[row * words + number] = word
            counts[row * words + number] = count_bits(_starts(word, before, is_joined))
            before = word
    return OK


@helper
def _run_at(row: Any, ends: Any, column: int, is_joined: bool) -> int:
    """The number of the run at a column. `ends` counts the runs that start up to each word."""
    number = column >> 6
    starts = _starts(row[number], row[number - 1] if number else 0, is_joined)
    return int(ends[number] - count_bits(starts & (-2 << (column & 63))) - 1)


@helper
def _shifted(row: Any, number: int, step: int) -> int:
    """A word of the pixels that lie `step` further on."""
    if step < 0:
        return int(row[number] << 1 | (row[number - 1] >> 63 & 1 if number else 0))
    if step > 0:
        following = row[number + 1] << 63 if number + 1 < row.size else 0
        return int((row[number] >> 1 & 0x7FFFFFFFFFFFFFFF) | following)
    return int(row[number])


@kernel
def join_runs(
    task: int,
    bits: Words,
    ends: Ints,
    height: int,
    words: int,
    links: Words,
    is_joined: bool,
    parts: int,
    parents: IntsOut,
) -> int:
    """Join the runs that touch.

    Launch it twice: with a chunk for each of `parts` to join within them, then with one chunk to
    join across them.
    """
    chunk, chunks, _ = my_share(task)
    is_across = chunks < parts
    for part in range(parts) if is_across else range(chunk, chunk + 1):
        first, last = even_share(bits.size // words, part, parts)
        if not is_across and first < last:
            for run in range(ends[first * words - 1] if first else 0, ends[last * words - 1]):
                parents[run] = run
        for row in range(first, min(last, first + height + 1) if is_across else last):
            own, own_ends = window(bits, row * words, words), window(ends, row * words, words)
            for link in range(0, links.size, LINK):
                earlier, step = row + links[link] * height + links[link + 1], links[link + 2]
                if earlier < 0 or not 0 <= row % height + links[link + 1] < height:
                    continue
                if (earlier < first) != is_across:
                    continue
                other = window(bits, earlier * words, words)
                other_ends, before = window(ends, earlier * words, words), 0
                for number in range(words):
                    touching = own[number] & _shifted(other, number, step)
                    if links[link + 3]:
                        touching &= ~other[number] & ~_shifted(own, number, step)
                    meetings, before = _starts(touching, before, is_joined), touching
                    while meetings:
                        column, meetings = (
                            64 * number + lowest_bit(meetings),
                            meetings & meetings - 1,
                        )
                        run = _run_at(own, own_ends, column, is_joined)
                        join(parents, run, _run_at(other, other_ends, column + step, is_joined))
    return OK


@kernel
def number_groups(parents: IntsOut) -> int:
    """Give each run its group's number from 1 in place of its parent, and return how many."""
    count = 0
    for run in range(parents.size):
        is_root = parents[run] == run
        count += is_root
        parents[run] = count if is_root else parents[parents[run]]
    return count


@kernel
def mark_seeded(
    bits: Words, ends: Ints, seeds: Words, words: int, is_joined: bool, groups: Ints, marks: IntsOut
) -> int:
    """Mark each group that has a seed. All seeds are in the mask."""
    for start in range(0, bits.size, words):
        row, row_ends, before = window(bits, start, words), window(ends, start, words), 0
        for number in range(words):
            firsts, before = (
                _starts(seeds[start + number], before, is_joined),
                seeds[start + number],
            )
            while firsts:
                column, firsts = 64 * number + lowest_bit(firsts), firsts & firsts - 1
                marks[groups[_run_at(row, row_ends, column, is_joined)]] = 1
    return OK


@kernel
def paint_runs(
    task: int, bits: Words, ends: Ints, width: int, is_joined: bool, colours: Ints, out: NumbersOut
) -> int:
    """A stretch is painted with whole vectors, and the next paints over what went too far."""
    chunk, chunks, _ = my_share(task)
    words, like = (width + 63) >> 6, registers_of(out, 1)
    first, last = even_share(out.size // width, chunk, chunks)
    for row in range(first, last):
        line, run = window(out, row * width, width), ends[row * words - 1] if row else 0
        at = colour = before = 0
        for number in range(words + 1):
            word = bits[row * words + number] if number < words else 0
            starts = _starts(word, before, is_joined)
            changes = starts | (~word & (word << 1 | (before >> 63 & 1))) if number < words else 1
            before = word
            while changes:
                bit, changes = lowest_bit(changes), changes & changes - 1
                end, paint = min(64 * number + bit, width), repeated(converted(colour, out), like)
                while at < end and at + lane_count(like) <= width:
                    store(line, at, paint)
                    at += lane_count(like)
                for column in range(at, end):
                    line[column] = colour
                is_start = starts >> bit & 1
                at, colour, run = end, colours[run] if is_start else 0, run + is_start
    return OK
