"""Lossless ways to store a matrix's values in fewer bytes. `kernels.codes` reads them."""

import functools
from typing import NamedTuple

import numpy as np

from tensorsmith.core.checks import Array, DType
from tensorsmith.kernels import threads
from tensorsmith.kernels.dense.encode import (
    TABLE_SIZE,
    encode_by_table,
    find_distinct,
    narrow_floats,
)
from tensorsmith.sparse.arrays import INT64

_SAMPLE = 256


class Coding(NamedTuple):
    """`key` selects the kernel. `table` has the dtype of the values, and may be empty."""

    key: tuple[str, DType]
    table: Array


@functools.cache
def plain(dtype: DType) -> Coding:
    return Coding(("plain", dtype), np.empty(0, dtype))


class Encoded(NamedTuple):
    """One code for each value, in the values' order, or none if they are all equal."""

    coding: Coding
    codes: Array

    @property
    def name(self) -> str:
        return self.coding.key[0]

    @property
    def itemsize(self) -> int:
        return 0 if self.name == "constant" else self.codes.itemsize


class Encoder:
    """The codings that suit some values, each worked out when it is first wanted."""

    def __init__(self, values: Array) -> None:
        self.values = values
        self.compressible = values.dtype.kind == "f" and values.size > 0
        self._found: dict[str, Encoded | None] = {"plain": Encoded(plain(values.dtype), values)}

    def encode(self, name: str) -> Encoded | None:
        """The values in a coding, or None if that would change one."""
        if name not in self._found:
            make = {"constant": self._constant, "table": self._table, "float32": self._float32}[
                name
            ]
            self._found[name] = make() if self.compressible else None
        return self._found[name]

    def first_of(self, *names: str) -> Encoded:
        """The first of these codings that suits, or else the plain values."""
        return next(filter(None, map(self.encode, (*names, "plain"))))

    def _bits(self, values: Array) -> Array:
        # By bits, so that -0.0 and each NaN keep a code of their own.
        return values.view(f"u{values.itemsize}")

    @functools.cached_property
    def _distinct(self) -> Array | None:
        task, counts = threads.split_counting(self.values.size)
        found = np.empty((len(counts), TABLE_SIZE), INT64)
        if find_distinct[self.values.dtype](task, self.values, found, counts):
            return None
        listed = found[np.arange(TABLE_SIZE) < counts[:, None]]
        return np.unique(listed.astype(self._bits(self.values).dtype))

    def _coding(self, name: str, bits: Array) -> Coding:
        return Coding((name, self.values.dtype), bits.view(self.values.dtype))

    def _constant(self) -> Encoded | None:
        if self._distinct is None or len(self._distinct) != 1:
            return None
        return Encoded(self._coding("constant", self._distinct), np.empty(0, np.uint8))

    def _table(self) -> Encoded | None:
        if self._distinct is None:
            return None
        # Code 0 must mean zero, which pads the formats.
        bits = np.union1d(np.zeros(1, self._distinct.dtype), self._distinct)
        if len(bits) > TABLE_SIZE:
            return None
        codes = np.empty(self.values.size, np.uint8)
        encode = encode_by_table[self.values.dtype]
        encode(threads.split(codes.size), self.values, bits.astype(INT64), codes)
        return Encoded(self._coding("table", bits), codes)

    def _float32(self) -> Encoded | None:
        if self.values.dtype != np.float64:
            return None
        for values in (self.values[:_SAMPLE], self.values):
            singles = np.empty(values.size, np.float32)
            if narrow_floats[values.dtype](threads.split(values.size // 2), values, singles):
                return None
        return Encoded(self._coding("float32", self._bits(self.values[:0]).copy()), singles)
