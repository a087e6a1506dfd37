"""Any lines of entries, by `numpy.loadtxt`, which refuses a malformed number."""

import io

import numpy as np

from tensorsmith.core.checks import Array
from tensorsmith.readers.lines import quote
from tensorsmith.readers.matrix_market.header import Header


def _parse(text: str, header: Header) -> Array:
    """The entries in some whole lines. Raises ValueError if any is malformed or out of range."""
    record = header.record
    # A line of our own comes first, since `loadtxt` warns about text without entries.
    lead = "0 " * (record.itemsize // 8) + "\n"
    fortran_free = text.replace("D", "e").replace("d", "e")
    entries = np.loadtxt(io.StringIO(lead + fortran_free), record, comments="%", ndmin=1)[1:]
    if header.is_coordinate and len(entries):
        for axis, size in zip(("row", "column"), header.shape, strict=True):
            if entries[axis].min() < 1 or entries[axis].max() > size:
                raise ValueError(axis)
    return entries


def _explain(text: str, first_line: int, header: Header) -> ValueError:
    """Find the first bad line of a block, by halves."""
    lines = text.split("\n")
    while len(lines) > 1:
        half = len(lines) // 2
        try:
            _parse("\n".join(lines[:half]), header)
        except ValueError:
            lines = lines[:half]
        else:
            lines, first_line = lines[half:], first_line + half
    return ValueError(f"line {first_line} is {quote(lines[0])}, expected {header.expected}")


def parse_carefully(text: str, first_line: int, header: Header) -> Array:
    """A `header.record` for each entry, or an error that names the first bad line."""
    try:
        return _parse(text, header)
    except ValueError:
        raise _explain(text, first_line, header) from None
