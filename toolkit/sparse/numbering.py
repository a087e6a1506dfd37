"""Where each value of the user's `data` goes, so that new values can follow it there.

A conversion that is given the numbers 1, 2, 3... as values reports where it puts each value, and
pads with 0.
"""

from typing import NamedTuple

import numpy as np

from tensorsmith.core.checks import Array
from tensorsmith.kernels.runtime import threads
from tensorsmith.kernels.sparse.structure.numbering import sum_numbered, take_numbered
from tensorsmith.sparse import regroup
from tensorsmith.sparse.arrays import index_dtype
from tensorsmith.sparse.formats.coo import Coo
from tensorsmith.sparse.formats.csr import Csr, Storage


def numbers_like(data: Array) -> Array:
    return np.arange(1, data.size + 1, dtype=index_dtype(data.size + 1)).reshape(data.shape)


def take(numbers: Array, source: Array) -> Array:
    """The values that the numbers stand for."""
    if not source.size:
        return np.zeros(numbers.shape, source.dtype)
    target = np.empty(numbers.shape, source.dtype)
    take_numbered(threads.split(numbers.size), numbers, source, target)
    return target


class Arrangement(NamedTuple):
    """How a user's `data` becomes sorted CSR's: `numbers` reorder, `groups` add duplicates."""

    numbers: Array | None = None
    groups: Array | None = None

    def apply(self, data: Array) -> Array:
        if self.numbers is None:
            return data
        if self.groups is None:
            return take(self.numbers, data)
        target = np.empty(len(self.groups) - 1, data.dtype)
        sum_numbered(threads.split(2 * data.size), self.groups, self.numbers, data, target)
        return target


def arrange(source: Storage) -> tuple[Csr, Arrangement]:
    """The matrix as sorted CSR, which shares the user's arrays only if it needs no arranging."""
    if isinstance(source, Csr) and source.is_sorted():
        return Csr(source.shape, *source.arrays(), canonical=True), Arrangement()

    shape, numbered = source.shape, source.with_data(numbers_like(source.data))
    if isinstance(numbered, Coo):
        numbered.check()
        arrays = regroup.group_rows(shape, *numbered.arrays())
        assert arrays is not None
    else:
        arrays = (numbered.copy() if isinstance(numbered, Csr) else numbered.to_csr()).arrays()
    indptr, indices, numbers = arrays
    groups = None
    if regroup.sort_finds_duplicates(*arrays):
        indptr, indices, sizes = regroup.sort_and_sum(
            shape, (indptr, indices, np.ones_like(numbers))
        )
        groups = np.append(sizes, sizes[:1])
        regroup.counts_to_indptr(groups)
    arrangement = Arrangement(numbers, groups)
    return Csr(shape, indptr, indices, arrangement.apply(source.data), canonical=True), arrangement
