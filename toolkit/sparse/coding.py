"""Lossless ways to store a matrix's values in fewer bytes. `kernels/simd/codes.py` reads them."""

import functools
from typing import NamedTuple

import numpy as np

from tensorsmith.core.checks import Array
from tensorsmith.kernels.runtime import threads
from tensorsmith.kernels.sparse.formats.value_codes import (
    TABLE_SIZE,
    encode_by_table,
    find_distinct,
    narrow_floats,
)
from tensorsmith.sparse.arrays import INT64, no_table

_SAMPLE = 256


class Encoded(NamedTuple):
    """One code for each value, in the values' order, or none if they are all equal.

    `table` has the dtype of the values, and may be empty.
    """

    name: str
    codes: Array
    table: Array

    @property
    def itemsize(self) -> int:
        return 0 if self.name == "constant" else self.codes.itemsize


class Encoder:
    """The codings that suit some values, each worked out when it is first wanted."""

    def __init__(self, values: Array) -> None:
        self.values = values
        self.compressible = values.dtype.kind in "fc" and values.size > 0
        self._found: dict[str, Encoded | None] = {
            "plain": Encoded("plain", values, no_table(values.dtype))
        }

    def encode(self, name: str) -> Encoded | None:
        """The values in a coding, or None if that would change one."""
        if name not in self._found:
            makers = {"constant": self._constant, "table": self._table, "float32": self._float32}
            self._found[name] = makers[name]() if self.compressible else None
        return self._found[name]

    def first_of(self, *names: str) -> Encoded:
        """The first of these codings that suits, or else the plain values."""
        return next(filter(None, map(self.encode, (*names, "plain"))))

    @functools.cached_property
    def _parts(self) -> Encoded | None:
        """Complex values with their real and imaginary parts in a table."""
        return Encoder(self.values.view(self.values.real.dtype)).encode("table")

    @property
    def _bits(self) -> Array | None:
        """What tells the values apart, with -0.0 and each NaN as one of their own. Zero has 0."""
        if self.values.dtype.kind == "c":
            return self._parts and self._parts.codes.view(np.uint16)
        return self.values.view(f"u{self.values.itemsize}")

    def _values_of(self, bits: Array) -> Array:
        if self.values.dtype.kind == "c" and self._parts:
            bits = self._parts.table[bits.view(np.uint8)]
        return bits.view(self.values.dtype)

    @functools.cached_property
    def _distinct(self) -> Array | None:
        if self._bits is None:
            return None
        task = threads.split(self.values.size)
        found, counts = threads.for_each_chunk(task, TABLE_SIZE), threads.for_each_chunk(task)
        if find_distinct(task, self._bits, found, counts):
            return None
        listed = found[np.arange(TABLE_SIZE) < counts[:, None]]
        return np.unique(listed.astype(self._bits.dtype))

    def _constant(self) -> Encoded | None:
        if self._distinct is None or len(self._distinct) != 1:
            return None
        return Encoded("constant", np.empty(0, bool), self._values_of(self._distinct))

    def _table(self) -> Encoded | None:
        if self._distinct is None:
            return None
        # Code 0 must mean zero, which pads the formats.
        bits = np.union1d(np.zeros(1, self._distinct.dtype), self._distinct)
        if len(bits) > TABLE_SIZE:
            return None
        codes = np.empty(self.values.size, np.uint8)
        encode_by_table(threads.split(codes.size), self._bits, bits.astype(INT64), codes)
        return Encoded("table", codes, self._values_of(bits))

    def _float32(self) -> Encoded | None:
        if self.values.dtype != np.float64:
            return None
        for values in (self.values[:_SAMPLE], self.values):
            singles = np.empty(values.size, np.float32)
            if narrow_floats(threads.split(values.size // 2), values, singles):
                return None
        return Encoded("float32", singles, no_table(self.values.dtype))
