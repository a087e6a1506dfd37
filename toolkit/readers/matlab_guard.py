"""A check of a `.mat` file's structure, before SciPy parses it.

SciPy allocates whatever sizes the file claims, and crashes on an element of an unexpected type.
"""

import io
import math
import struct
import zlib
from collections.abc import Iterator

from tensorsmith.core import memory
from tensorsmith.readers.kinds import damaged
from tensorsmith.readers.source import BLOCK_BYTES, Source

_HEADER_BYTES, _TAG_BYTES, _DEEPEST = 128, 8, 64
# The types of elements.
_MATRIX, _COMPRESSED = 14, 15
_DATA = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
# The classes of arrays. For each: its elements of data, flags and name included, were it real.
_CELL, _STRUCT, _OBJECT, _CHAR, _SPARSE, _FUNCTION, _OPAQUE = 1, 2, 3, 4, 5, 16, 17
_DENSE = range(6, 16)
_DATA_ELEMENTS = {_CELL: 3, _STRUCT: 5, _OBJECT: 6, _CHAR: 4, _SPARSE: 6, _FUNCTION: 3, _OPAQUE: 4}
_DATA_ELEMENTS |= dict.fromkeys(_DENSE, 4)
_COMPLEX_FLAG = 1 << 11
# MATLAB may store a double in a byte, and SciPy makes an object of each cell.
_BYTES_A_NUMBER, _BYTES_AN_OBJECT = 16, 256


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(damaged(fault))


class CheckedFile:
    """`file` is the same `.mat` file in memory, with nothing compressed."""

    def __init__(self, source: Source) -> None:
        self.file, self.has_complex, self._nbytes = io.BytesIO(), False, 0
        self.file.write(header := source.read(_HEADER_BYTES))
        self._order = "<" if header.endswith(b"IM") else ">"
        while tag := source.read(_TAG_BYTES):
            kind, size = self._words(tag, 2)
            start = self.file.tell()
            if kind == _COMPRESSED:
                self._inflate(_blocks(source, size))
            else:
                memory.require(size, "a variable")
                self.file.writelines([tag, *_blocks(source, size)])
            self._check_variable(self.file.getbuffer()[start:])
        memory.require(self._nbytes + self.file.tell(), "loading its variables")
        self.file.seek(0)

    def _words(self, data: bytes | memoryview, count: int) -> tuple[int, ...]:
        _require(len(data) >= 4 * count, "an element is too short")
        return struct.unpack_from(f"{self._order}{count}I", data)

    def _inflate(self, blocks: Iterator[bytes]) -> None:
        inflater, packed = zlib.decompressobj(), next(blocks, b"")
        self.file.write(tag := inflater.decompress(packed, _TAG_BYTES))
        left = self._words(tag, 2)[1]
        memory.require(left, "a variable")
        # One byte more than is due shows a variable that is longer than it claims.
        while not inflater.eof and (packed := inflater.unconsumed_tail or next(blocks, b"")):
            left -= self.file.write(inflater.decompress(packed, min(left + 1, 16 * BLOCK_BYTES)))
            _require(left >= 0, "a variable is longer than it states")
        _require(not left and not any(blocks), "a variable is not as long as it states")

    def _elements(self, data: memoryview) -> Iterator[tuple[int, memoryview]]:
        while data:
            kind, size = self._words(data, 2)
            if kind >> 16:  # up to four bytes share their tag's eight
                _require(kind >> 16 <= 4 and kind & 0xFFFF in _DATA, "a small element is malformed")
                yield kind & 0xFFFF, data[4 : 4 + (kind >> 16)]
                size = 0
            else:
                _require(_TAG_BYTES + size <= len(data), "an element is longer than its array")
                _require(kind != _MATRIX or size % _TAG_BYTES == 0, "an array is not padded")
                yield kind, data[_TAG_BYTES : _TAG_BYTES + size]
            data = data[_TAG_BYTES + size + -size % _TAG_BYTES :]

    def _check_variable(self, data: memoryview) -> None:
        kind, size = self._words(data, 2)
        _require(kind == _MATRIX and 0 < size == len(data) - _TAG_BYTES, "a variable is no array")
        self._check_array(data[_TAG_BYTES:], 0)

    def _check_array(self, data: memoryview, depth: int) -> None:
        if depth > _DEEPEST:
            raise ValueError(f"its cells and structs are nested over {_DEEPEST} deep, the limit")
        self._nbytes += _BYTES_AN_OBJECT
        if not data:
            return
        _require(self._words(data, 2)[1] == 8 and not self._words(data, 1)[0] >> 16, "bad flags")
        flags, elements = self._words(data[_TAG_BYTES:], 1)[0], self._elements(data)
        _require((kind := flags & 0xFF) in _DATA_ELEMENTS, f"an array has the class {kind}")
        is_complex = bool(flags & _COMPLEX_FLAG) and kind in (_SPARSE, *_DENSE)
        self.has_complex |= is_complex and kind != _SPARSE
        own = [next(elements, (0, data)) for _ in range(_DATA_ELEMENTS[kind] + is_complex)]
        _require(all(code in _DATA for code, _ in own), "an array lacks some of its data")
        inner = self._inner_arrays(kind, [part for _, part in own])
        for code, part in elements:
            _require(code == _MATRIX and (inner := inner - 1) >= 0, "an array has too many parts")
            self._check_array(part, depth + 1)
        _require(not inner, "a cell or a struct lacks some of its arrays")

    def _inner_arrays(self, kind: int, own: list[memoryview]) -> int:
        """How many arrays must follow an array's own data. Also adds up its memory."""
        if kind in (_FUNCTION, _OPAQUE):
            return 1
        _require(len(own[1]) >= 4, "an array has no dimensions")
        if kind == _SPARSE:
            self._nbytes += 2 * sum(map(len, own))
            return 0
        cells = math.prod(self._words(own[1], min(len(own[1]) // 4, _DEEPEST)))
        self._nbytes += _BYTES_A_NUMBER * cells
        if kind in (_STRUCT, _OBJECT):
            _require(name_length := self._words(own[-2], 1)[0], "a struct's names have no length")
            return cells * (len(own[-1]) // name_length)
        return cells if kind == _CELL else 0


def _blocks(source: Source, size: int) -> Iterator[bytes]:
    while size:
        _require(block := source.read(min(size, BLOCK_BYTES)), "it ends within a variable")
        size -= len(block)
        yield block
