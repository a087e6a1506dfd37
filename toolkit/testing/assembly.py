"""Putting drawn entries into a format, with the duplicates and the order that it can hold."""

import math
from typing import Any

import numpy as np
import scipy.sparse
from hypothesis import strategies as st

from tensorsmith.core import memory
from tensorsmith.core.checks import Array, DType
from tensorsmith.sparse.arrays import Shape
from tensorsmith.sparse.formats.csr import Csr
from tensorsmith.sparse.formats.registry import REGISTRY
from tensorsmith.testing.entries import Entries

SCIPY_FORMATS = "csr", "csc", "coo", "bsr", "dia", "lil", "dok"
_LARGEST_BLOCK = 4


def _sorted(entries: Entries) -> Entries:
    single = entries.first_at_each_position()
    return single.at(np.lexsort((single.columns, single.rows)))


def _compressed(entries: Entries, height: int, index: DType) -> tuple[Array, Array, Array]:
    rows, columns, values = entries.at(np.argsort(entries.rows, kind="stable"))
    memory.require(16 * height, f"a compressed matrix of {height} rows or columns")
    return values, columns.astype(index), np.searchsorted(rows, np.arange(height + 1)).astype(index)


def _in_blocks(entries: Entries, block: tuple[int, ...], canonical: bool) -> Entries:
    """Gather entries into blocks. Unless `canonical`, each entry has a block to itself."""
    (rows, down), (columns, across) = map(np.divmod, entries[:2], block)
    numbers = np.arange(len(rows))
    if canonical:
        (rows, columns), numbers = np.unique([rows, columns], axis=1, return_inverse=True)
    blocks = np.zeros((len(rows), *block), entries.values.dtype)
    blocks[numbers, down, across] = entries.values
    return Entries(rows, columns, blocks)


def _diagonals(entries: Entries, shape: Shape, index: DType, canonical: bool) -> Any:
    rows, columns, values = entries.first_at_each_position()
    offsets, first, numbers = np.unique(columns - rows, return_index=True, return_inverse=True)
    strips = memory.allocate((len(offsets), shape[1]), values.dtype, zeroed=True)
    strips[numbers, columns] = values
    order = slice(None) if canonical else np.argsort(first)
    return scipy.sparse.dia_array((strips[order], offsets[order].astype(index)), shape=shape)


def in_format(entries: Entries, shape: Shape, name: str, index: DType, canonical: bool) -> Any:
    """Any format but bsr. One that cannot hold duplicates keeps the first of each."""
    if name == "csc":
        rows, columns, values = entries
        return in_format(Entries(columns, rows, values), shape[::-1], "csr", index, canonical).T
    if name == "dia":
        return _diagonals(entries, shape, index, canonical)
    if canonical or name not in ("csr", "coo"):
        entries = _sorted(entries)
    if name == "coo":
        places = entries.rows.astype(index), entries.columns.astype(index)
        matrix = scipy.sparse.coo_array((entries.values, places), shape=shape)
        matrix.has_canonical_format = canonical
        return matrix
    matrix = scipy.sparse.csr_array(_compressed(entries, shape[0], index), shape=shape)
    if name in SCIPY_FORMATS:
        return matrix.asformat(name)
    return REGISTRY[name].convert(Csr.wrap(matrix)).export()


def draw_bsr(draw: st.DrawFn, entries: Entries, shape: Shape, index: DType, canonical: bool) -> Any:
    block = tuple(math.gcd(size, draw(st.integers(1, _LARGEST_BLOCK))) for size in shape)
    blocks = _in_blocks(_sorted(entries) if canonical else entries, block, canonical)
    return scipy.sparse.bsr_array(_compressed(blocks, shape[0] // block[0], index), shape=shape)
