"""UTF-8 text with any line endings, a line at a time and then in blocks of whole lines."""

import codecs
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tensorsmith.readers.source import BLOCK_BYTES, Source

LONGEST_LINE = 1 << 20
_SAMPLE_BYTES = 1 << 16
_LINE = re.compile(rb"[^\r\n]*+(?:\r\n?|\n)")


def decode(block: bytes) -> str:
    """A block as text. Bad UTF-8 is replaced: it spoils a number, and is harmless in a comment."""
    text = block.decode(errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def quote(line: str) -> str:
    text = line.strip()
    return repr(text if len(text) <= 80 else text[:77] + "...")


class Block(NamedTuple):
    """Whole lines, the number of the first, and how many there are."""

    text: bytes
    number: int
    lines: int


class Lines:
    """`number` is that of the next line. Whoever takes `texts` adds their lines to that."""

    def __init__(self, source: Source) -> None:
        source.read(len(codecs.BOM_UTF8) * source.head.startswith(codecs.BOM_UTF8))
        self.number, self._source = 1, source
        self._block, self._at, self._unended = b"", 0, b""

    def _require_short(self, line: bytes) -> None:
        if len(line) > LONGEST_LINE and len(decode(line)) > LONGEST_LINE:
            raise ValueError(
                f"line {self.number} is longer than the limit of {LONGEST_LINE:,} characters"
            )

    def _next_block(self) -> bytes:
        while data := self._source.read(BLOCK_BYTES):
            # A carriage return at the very end may be half of a line ending.
            end = data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1
            if end:
                block = b"".join((self._unended, memoryview(data)[:end]))
                self._unended = data[end:]
                # Only the first line can be longer than what is read at once.
                self._require_short(block[: _end_of_line(block, 0)])
                return block
            self._unended += data
            self._require_short(self._unended)
        block, self._unended = self._unended, b""
        return block and block + b"\n"

    def peek(self) -> str:
        """The next line that is not blank, or "" at the end."""
        while True:
            if not (match := _LINE.match(self._block, self._at)):
                self._block, self._at = self._next_block(), 0
                if not self._block:
                    return ""
            elif (line := decode(match[0])).strip():
                return line
            else:
                self.skip()

    def skip(self) -> None:
        """Pass the line that `peek` has shown."""
        self._at, self.number = _end_of_line(self._block, self._at), self.number + 1

    def following(self) -> str:
        """Some of the lines after the one that `peek` has shown, unless that is the last."""
        end = _end_of_line(self._block, self._at)
        if len(self._block) - end < _SAMPLE_BYTES:
            self._block += self._next_block()
        return decode(self._block[end : end + _SAMPLE_BYTES])

    def texts(self) -> Iterator[bytes]:
        """All the lines that have not been passed."""
        rest, self._block = self._block[self._at :], b""
        if rest:
            yield rest
        yield from iter(self._next_block, b"")

    def blocks(self, size: int) -> Iterator[Block]:
        """The same, counted, and joined to at least `size` bytes."""
        texts, first = list[bytes](), self.number
        for text in self.texts():
            texts.append(text)
            feeds = int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))
            self.number += feeds or text.count(b"\r")
            if sum(map(len, texts)) >= size:
                yield Block(b"".join(texts), first, self.number - first)
                texts, first = [], self.number
        if texts:
            yield Block(b"".join(texts), first, self.number - first)


def _end_of_line(block: bytes, start: int) -> int:
    match = _LINE.match(block, start)
    return match.end() if match else len(block)
