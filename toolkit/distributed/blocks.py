"""What runs on the workers: tuning a block of rows, and multiplying by the blocks held there."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from distributed import get_worker
from distributed.comm import get_address_host

from tensorsmith.core.checks import Array, DType
from tensorsmith.kernels.runtime import thread_count
from tensorsmith.readers.read import read
from tensorsmith.sparse.convert import convert
from tensorsmith.sparse.formats.csr import Csr
from tensorsmith.tuning.operator import TunedOperator, tune


class Extent(NamedTuple):
    """What the client knows of a block. Its entries lie in the columns from `left` to `right`."""

    rows: int
    columns: int
    left: int
    right: int
    entries: int
    dtype: DType


@dataclass
class Block:
    extent: Extent
    operator: TunedOperator
    nbytes: int

    def __sizeof__(self) -> int:
        """Dask goes by this size, and so brings the vectors to the block."""
        return self.nbytes


@contextlib.contextmanager
def _own_cores(addresses: Sequence[str]) -> Iterator[None]:
    """Keep to this worker's threads, and to its share of a host that it has neighbours on."""
    worker = get_worker()
    neighbours = max(1, [host_of(address) for address in addresses].count(host_of(worker.address)))
    # Dask sets OMP_NUM_THREADS to 1 on every worker, whatever its threads.
    share = min(worker.state.nthreads, thread_count.configured(by_openmp=False) // neighbours)
    with thread_count.using(max(1, share)):
        yield


def host_of(address: str) -> str:
    return str(get_address_host(address))


def make_block(parts: Sequence[Any], options: dict[str, Any], addresses: Sequence[str]) -> Block:
    """`parts` lie side by side, and are matrices or the paths of files."""
    with _own_cores(addresses):
        pieces = [convert(read(part) if isinstance(part, str) else part, "csr") for part in parts]
        csr = Csr.wrap(pieces[0] if len(pieces) == 1 else scipy.sparse.hstack(pieces, "csr"))
        (rows, columns), indices = csr.shape, csr.indices
        # Only this stretch of a vector need travel, which for a banded matrix is a small part.
        left, right = (int(indices.min()), int(indices.max()) + 1) if csr.nnz else (0, 0)
        narrow = Csr(
            (rows, right - left), csr.indptr, indices - left if left else indices, csr.data
        )
        extent = Extent(rows, columns, left, right, csr.nnz, csr.data.dtype)
        return Block(extent, tune(narrow.export(), **options), 2 * csr.nbytes)


def extent_of(block: Block) -> Extent:
    return block.extent


def multiply(
    blocks: Sequence[Block],
    extents: Sequence[Extent],
    x: Array,
    transpose: bool,
    addresses: Sequence[str],
) -> list[Array]:
    """Each block times its part of `x`, or the one sum of what their transposes give.

    `x`, or else that sum, covers just the columns that the blocks use.
    """
    if [block.extent for block in blocks] != list(extents):
        raise ValueError(
            "a block was made again after a worker was lost, and its source has changed"
        )
    left, right = min(e.left for e in extents), max(e.right for e in extents)
    places = [slice(extent.left - left, extent.right - left) for extent in extents]
    with _own_cores(addresses):
        if not transpose:
            return [block.operator @ x[place] for block, place in zip(blocks, places, strict=True)]
        if len(blocks) == 1:
            return [blocks[0].operator.T @ x]
        total, top = np.zeros((right - left, *x.shape[1:]), x.dtype), 0
        for block, place in zip(blocks, places, strict=True):
            total[place] += block.operator.T @ x[top : top + block.extent.rows]
            top += block.extent.rows
        return [total]
