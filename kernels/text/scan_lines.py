"""Running a finite automaton over lines of text, to check and count them.

`steps[state + byte]` is the next state, so states are multiples of `ALPHABET`. A line feed must
lead to `START`, so that a scan can begin at any line, or to `REJECTED`, which nothing leads out of.
"""

from typing import Any

from tensorsmith.kernels.runtime.launcher import helper, kernel, my_share
from tensorsmith.kernels.runtime.signature import Bytes, Indices, WordsOut
from tensorsmith.kernels.simd import bits_above, count_bits, load
from tensorsmith.kernels.status import BROKEN, OK

ALPHABET = 256
START, REJECTED = 0, ALPHABET

_LINE_FEED = 10
_LANES = 64
# A step waits for the load of the one before, so several stretches are scanned at once.
_STRETCHES = 6


@helper
def _line_start(text: Any, part: int, parts: int) -> int:
    at: int = text.size * part // parts
    while 0 < at < text.size and text[at - 1] != _LINE_FEED:
        at += 1
    return at


@helper
def _count_line_feeds(text: Any, at: int, end: int) -> int:
    count = 0
    while at + _LANES <= end:
        others = bits_above(load(text, at, _LANES), -1, ALPHABET - _LINE_FEED, 0)
        count += _LANES - count_bits(others)
        at += _LANES
    for rest in range(at, end):
        count += text[rest] == _LINE_FEED
    return count


@helper
def _finish(text: Any, steps: Any, state: int, start: int, end: int) -> int:
    for at in range(start, end):
        state = steps[state + text[at]]
    return OK if state == START else BROKEN


@kernel
def scan_lines(task: int, text: Bytes, steps: Indices, counts: WordsOut) -> int:
    """BROKEN unless every line is accepted and ended. Each chunk counts its lines."""
    chunk, chunks, _ = my_share(task)
    first, parts = _STRETCHES * chunk, _STRETCHES * chunks
    a, b = _line_start(text, first, parts), _line_start(text, first + 1, parts)
    c, d = _line_start(text, first + 2, parts), _line_start(text, first + 3, parts)
    e, f = _line_start(text, first + 4, parts), _line_start(text, first + 5, parts)
    end = _line_start(text, first + _STRETCHES, parts)
    counts[chunk] = _count_line_feeds(text, a, end)
    together = min(b - a, c - b, d - c, e - d, f - e, end - f)
    state_a = state_b = state_c = state_d = state_e = state_f = START
    for at in range(together):
        state_a = steps[state_a + text[a + at]]
        state_b = steps[state_b + text[b + at]]
        state_c = steps[state_c + text[c + at]]
        state_d = steps[state_d + text[d + at]]
        state_e = steps[state_e + text[e + at]]
        state_f = steps[state_f + text[f + at]]
    return (
        _finish(text, steps, state_a, a + together, b)
        | _finish(text, steps, state_b, b + together, c)
        | _finish(text, steps, state_c, c + together, d)
        | _finish(text, steps, state_d, d + together, e)
        | _finish(text, steps, state_e, e + together, f)
        | _finish(text, steps, state_f, f + together, end)
    )
