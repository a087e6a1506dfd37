"""The lines that SciPy's lax parser is known to read right, as an automaton for `scan_lines`.

It accepts less than the format allows: what it rejects is left to the careful parser, not refused.
"""

import re

import numpy as np

from tensorsmith.core.checks import Array
from tensorsmith.kernels.runtime import threads
from tensorsmith.kernels.text.scan_lines import (
    ALPHABET,
    REJECTED,
    START,
    scan_lines,
)

_DIGITS, _BLANKS = b"0123456789", b" \t"
_BLANK_LINES = re.compile(rb"\n(?:[ \t]*+\r?\n)++")
# So many digits fit 64 bits, whatever they are.
_SAFE_DIGITS = 18


class _Automaton:
    """Each method for a number takes the state before it, and returns those that it may end in."""

    def __init__(self) -> None:
        self.steps = np.full(ALPHABET * ALPHABET, REJECTED, np.uint16)
        self._cells, self._last = self.steps.data, REJECTED

    def state(self) -> int:
        self._last += ALPHABET
        return self._last

    def link(self, sources: list[int], characters: bytes, target: int | None = None) -> int:
        target = self.state() if target is None else target
        for source in sources:
            for character in characters:
                self._cells[source + character] = target
        return target

    def run(self, sources: list[int], characters: bytes) -> int:
        """The state after one or more of the characters."""
        state = self.link(sources, characters)
        return self.link([state], characters, state)

    def index(self, start: int, size: int) -> list[int]:
        """Accept an index from 1 to `size`.

        Each state knows how the digits so far compare to it.
        """
        ends: list[int] = []
        below: list[int] = []
        above: list[int] = []
        equal, digits = start, _DIGITS[1:]
        for limit in b"%d" % size:
            ends += [*below, equal, *above] if below else []
            smaller = self.link([equal], bytes(digit for digit in digits if digit < limit))
            larger = self.link([equal], bytes(digit for digit in digits if digit > limit))
            below = [self.link(below, _DIGITS, smaller)]
            above = [self.link(above, _DIGITS, larger)]
            equal, digits = self.link([equal], bytes([limit]) if size else b""), _DIGITS
        return [*ends, *below, equal]

    def integer(self, start: int, signed: bool) -> list[int]:
        ends = [self.link([start, self.link([start], b"-" * signed)], _DIGITS)]
        while len(ends) < _SAFE_DIGITS:
            ends.append(self.link(ends[-1:], _DIGITS))
        return ends

    def real(self, start: int) -> list[int]:
        signed = [start, self.link([start], b"-")]
        whole = self.run(signed, _DIGITS)
        fraction = self.run([self.link(signed, b".")], _DIGITS)
        self.link([whole], b".", fraction)
        mark = self.link([whole, fraction], b"eE")
        return [whole, fraction, self.run([mark, self.link([mark], b"+-")], _DIGITS)]


def automaton(columns: list[int | str]) -> Array:
    """The table that accepts lines of these columns.

    An index is given by the size of its axis, and a value by the kind of its dtype.
    """
    machine = _Automaton()
    gap = indent = machine.run([], _BLANKS)
    for column in columns:
        if isinstance(column, int):
            ends = machine.index(gap, column)
        else:
            ends = machine.real(gap) if column == "f" else machine.integer(gap, column == "i")
        gap = machine.run(ends, _BLANKS)
    machine.link([*ends, gap, machine.link([*ends, gap], b"\r")], b"\n", START)
    # Only now is the way on from an indent known, which a line without one takes too.
    machine.steps[START:ALPHABET] = machine.steps[indent : indent + ALPHABET]
    return machine.steps


def _scan(block: bytes, steps: Array) -> int | None:
    task = threads.split(len(block) // 8)
    counts = threads.for_each_chunk(task)
    is_broken = scan_lines(task, np.frombuffer(block, np.uint8), steps, counts)
    return None if is_broken else sum(counts.tolist())


def plain_entries(block: bytes, steps: Array) -> tuple[bytes, int, int] | None:
    """A block without its blank lines, its entries and all its lines; or None if not plain."""
    if (count := _scan(block, steps)) is not None:
        return block, count, count
    filled = _BLANK_LINES.sub(b"\n", b"\n" + block)[1:]
    if (count := _scan(filled, steps)) is not None:
        return filled, count, block.count(b"\n")
    return None
