"""The entries after the header, each block of lines by the fastest parser that is right for it.

`scipy.io.mmread` is ten times as fast as NumPy's parser, but cuts a malformed number short. So it
sees only a header of ours and blocks that a strict scan has passed. For any other block it gets as
many placeholders, which NumPy's reading of that block then replaces.
"""

import contextlib
import functools
import os
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.io
import threadpoolctl

from tensorsmith.core.checks import Array
from tensorsmith.kernels.runtime import thread_count
from tensorsmith.readers.lines import Lines, decode
from tensorsmith.readers.matrix_market.any_lines import parse_carefully
from tensorsmith.readers.matrix_market.header import Header
from tensorsmith.readers.matrix_market.plain_lines import automaton, plain_entries

# Fewer are parsed before SciPy has started its threads.
FEW_ENTRIES = 500


class _Body:
    """`parsed` has the records of the blocks that were not plain, by the index of their first."""

    def __init__(self, lines: Lines, header: Header) -> None:
        self.lines, self.header = lines, header
        self.parsed: dict[int, Array] = {}

    def plain_blocks(self, steps: Array | None) -> Iterator[bytes]:
        """The blocks for SciPy's parser.

        Without the `steps` of an automaton, none counts as plain.
        """
        stated, total = self.header.entries, 0
        placeholder = b"1 " * (self.header.record.itemsize // 8) + b"\n"
        for block in self.lines.texts():
            if steps is not None and (plain := plain_entries(block, steps)):
                block, entries, lines = plain
            else:
                text = decode(block)
                records = parse_carefully(text, self.lines.number, self.header)
                if entries := len(records):
                    self.parsed[total] = records
                lines, block = text.count("\n"), placeholder * entries
            total, self.lines.number = total + entries, self.lines.number + lines
            if total > stated:
                raise ValueError(f"the header states {stated:,} entries, but the file has more")
            if entries:
                yield block
        if total < stated:
            raise ValueError(f"the header states {stated:,} entries, but the file has {total:,}")

    def place_parsed(self, arrays: list[Array]) -> None:
        *positions, values = arrays
        for start, records in self.parsed.items():
            place = slice(start, start + len(records))
            for indices, axis in zip(positions, ("row", "column"), strict=False):
                indices[place] = records[axis] - 1
            if self.header.field != "pattern":
                values[place] = np.ascontiguousarray(records["value"]).ravel().view(values.dtype)


class _Feed:
    """Blocks as a file for SciPy. An error ends the file, so as not to unwind SciPy's C++."""

    def __init__(self, first: bytes, blocks: Iterator[bytes]) -> None:
        self.first, self.blocks = first, blocks
        self.error: BaseException | None = None

    def read(self, _: int) -> bytes:
        """SciPy asks for a kilobyte and takes whatever it gets. A whole block saves a tenth."""
        try:
            block, self.first = self.first or next(self.blocks, b""), b""
        except BaseException as error:
            block, self.error = b"", error
        return block


@functools.cache
def _scipy_pool() -> Any:
    scipy.io.mminfo(_Feed(b"%%MatrixMarket matrix array real general\n1 1\n", iter(())))  # loads it
    return threadpoolctl.ThreadpoolController().select(internal_api="scipy_mmio")


def _our_thread_count() -> Any:
    """Hold SciPy's parser to our thread count. It would start a thread for each core."""
    count = thread_count.current()
    return (
        contextlib.nullcontext() if count == os.cpu_count() else _scipy_pool().limit(limits=count)
    )


def _by_scipy(body: _Body) -> list[Array]:
    header, field = body.header, body.header.field
    values = {"pattern": "", "complex": "ff"}.get(field, header.dtype.kind)
    blocks = body.plain_blocks(automaton([*header.shape * header.is_coordinate, *values]))
    if not header.is_coordinate:
        # SciPy would add an array's values to zeros, which loses the sign of -0.
        blocks = (b"1 1 " + block[:-1].replace(b"\n", b"\n1 1 ") + b"\n" for block in blocks)
    start = "coordinate {} general\n{} {} {}\n".format(field, *header.shape, header.entries)
    feed = _Feed(f"%%MatrixMarket matrix {start}".encode(), blocks)
    try:
        with _our_thread_count():
            matrix = scipy.io.mmread(feed, spmatrix=False)
    finally:
        # Its traceback holds SciPy's cursor, which holds the feed: a cycle that is never collected.
        error, feed.error = feed.error, None
        if error is not None:
            raise error
    return [*matrix.coords * header.is_coordinate, matrix.data]


def read_entries(lines: Lines, header: Header) -> list[Array]:
    """The rows and columns, from zero, if the file has coordinates; then the values."""
    body, count = _Body(lines, header), header.entries
    if count >= FEW_ENTRIES:
        arrays = _by_scipy(body)
    else:
        list(body.plain_blocks(None))
        positions = [np.empty(count, np.int64) for _ in range(2 * header.is_coordinate)]
        arrays = [*positions, np.ones(count, header.dtype)]
    body.place_parsed(arrays)
    return arrays
