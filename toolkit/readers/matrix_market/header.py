"""The banner and the size line."""

import re
from typing import NamedTuple

import numpy as np

from tensorsmith.core.checks import DType
from tensorsmith.readers.lines import Lines, quote
from tensorsmith.sparse.arrays import Shape

_LARGEST_SIZE = 2**63 - 2

# For each field: the dtype of the matrix, and how its value is described in errors.
_FIELDS = {
    "real": (np.float64, "a real value"),
    "complex": (np.complex128, "a real and an imaginary part"),
    "integer": (np.int64, "an integer value that fits int64"),
    "unsigned-integer": (np.uint64, "an integer value that fits uint64"),
    "pattern": (np.float64, "no value"),
}
# STARsolo writes "float".
_SYNONYMS = {"double": "real", "float": "real"}
_BANNER_WORDS = {
    "object": ("matrix",),
    "format": ("coordinate", "array"),
    "field": tuple(_FIELDS),
    "symmetry": ("general", "symmetric", "skew-symmetric", "hermitian"),
}


class Header(NamedTuple):
    is_coordinate: bool
    field: str
    symmetry: str
    shape: Shape
    entries: int

    @property
    def dtype(self) -> DType:
        return np.dtype(_FIELDS[self.field][0])

    @property
    def record(self) -> DType:
        """The columns of one entry's line."""
        position = [("row", np.int64), ("column", np.int64)] if self.is_coordinate else []
        if self.field == "complex":
            return np.dtype([*position, ("value", np.float64, (2,))])
        return np.dtype(position if self.field == "pattern" else [*position, ("value", self.dtype)])

    @property
    def expected(self) -> str:
        """The same in words."""
        (rows, columns), value = self.shape, _FIELDS[self.field][1]
        position = f"a row from 1 to {rows}, a column from 1 to {columns} and "
        return position * self.is_coordinate + value


def _banner_words(line: str) -> list[str]:
    return line.lower().strip().lstrip("%").split()


def is_banner(line: str) -> bool:
    return _banner_words(line)[:1] == ["matrixmarket"]


def _parse_banner(line: str) -> list[str]:
    words = [_SYNONYMS.get(word, word) for word in _banner_words(line)[1:]]
    if len(words) != len(_BANNER_WORDS):
        raise ValueError(
            f"the banner {quote(line)} must name an object, a format, a field and a symmetry, "
            "as in '%%MatrixMarket matrix coordinate real general'"
        )
    for word, (role, allowed) in zip(words, _BANNER_WORDS.items(), strict=True):
        if word not in allowed:
            raise ValueError(
                f"the banner's {role} is {quote(word)}, expected {' or '.join(allowed)}"
            )
    if words[1:3] == ["array", "pattern"]:
        raise ValueError("the banner's format is 'array', which cannot have the field 'pattern'")
    return words[1:]


def read_header(lines: Lines) -> Header:
    """Read from the banner up to and including the size line."""
    layout, field, symmetry = _parse_banner(lines.peek())
    lines.skip()
    while (line := lines.peek()).lstrip().startswith("%"):
        lines.skip()
    if not line:
        raise ValueError("the file ends before its size line")
    number = lines.number
    lines.skip()

    is_coordinate = layout == "coordinate"
    words = line.split("%")[0].split()
    if len(words) != 2 + is_coordinate or not all(
        re.fullmatch(r"\+?[0-9]{1,30}", w) for w in words
    ):
        expected = "rows, columns and entries" if is_coordinate else "rows and columns"
        raise ValueError(f"line {number} is {quote(line)}, expected the numbers of {expected}")
    rows, columns, *stated = map(int, words)
    if max(rows, columns) > _LARGEST_SIZE:
        raise ValueError(f"the shape {rows} x {columns} does not fit 64-bit indices")
    if symmetry != "general" and rows != columns:
        raise ValueError(f"a {symmetry} matrix must be square, but the shape is {rows} x {columns}")
    triangle = rows * (rows + (-1 if symmetry == "skew-symmetric" else 1)) // 2
    entries = stated[0] if stated else rows * columns if symmetry == "general" else triangle
    return Header(is_coordinate, field, symmetry, (rows, columns), entries)
