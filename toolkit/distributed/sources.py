"""Where a matrix's blocks of rows come from, and how each is made on a worker."""

import itertools
import os
import reprlib
from typing import Any, NamedTuple

import dask.array
import numpy as np
from distributed import LocalCluster

from tensorsmith.distributed.blocks import make_block
from tensorsmith.sparse.formats.csr import Csr
from tensorsmith.sparse.formats.registry import storage_of

# A worker holds several copies of a block while it receives and tunes it.
_MOST_ENTRIES = 1 << 25
_SEND_SECONDS = 2


class Source(NamedTuple):
    """A block of rows: a SciPy matrix on the client, a path, or a list of Dask's delayed chunks."""

    name: str
    content: Any

    @property
    def is_scattered(self) -> bool:
        """Whether the client sends this block. Dask can compute the other kinds again by itself."""
        return not isinstance(self.content, str | list)

    def submit(self, client: Any, address: str, *arguments: Any) -> Any:
        """Have the block made, on `address` unless its chunks are better placed by Dask."""
        if isinstance(self.content, list):
            return client.submit(make_block, client.compute(self.content), *arguments, pure=False)
        part = send(client, self.content, address) if self.is_scattered else self.content
        where = {"workers": [address], "allow_other_workers": True}
        return client.submit(make_block, [part], *arguments, pure=False, **where)


def is_direct(client: Any) -> bool | None:
    """Whether data goes straight to the workers: as the client says, or for its `LocalCluster`.

    An address tells nothing: behind a forwarded port, 127.0.0.1 is another machine.
    """
    if client.direct_to_workers is not None:
        return bool(client.direct_to_workers)
    return isinstance(client.cluster, LocalCluster) or None


def send(client: Any, data: Any, address: str) -> Any:
    direct = is_direct(client)
    # Were they named by their content, sending would first have to hash them.
    return client.scatter(
        [data], workers=[address], direct=direct, hash=False, timeout=_SEND_SECONDS
    )[0]


def _of_matrix(csr: Csr, workers: int) -> list[Source]:
    """A snapshot in blocks of about equal entries, which the client keeps to send again."""
    csr.check()
    count = workers * max(1, -(-csr.nnz // (workers * _MOST_ENTRIES)))
    inner = np.searchsorted(csr.indptr, np.arange(1, count) * csr.nnz // count).tolist()
    edges = sorted({0, *inner, csr.shape[0]}) if csr.shape[0] else [0, 0]
    sources = []
    for top, bottom in itertools.pairwise(edges):
        start, end = csr.indptr[top], csr.indptr[bottom]
        arrays = csr.indptr[top : bottom + 1] - start, csr.indices[start:end], csr.data[start:end]
        block = Csr((bottom - top, csr.shape[1]), *arrays).copy().export()
        sources.append(Source(f"rows {top} to {bottom}", block))
    return sources


def sources_of(a: Any, workers: int) -> list[Source]:
    if (storage := storage_of(a)) is not None:
        return _of_matrix(storage.to_csr(), workers)
    if isinstance(a, dask.array.Array):
        if a.ndim != 2:
            raise ValueError(f"the Dask array has shape {a.shape}, expected two dimensions")
        return [Source(f"block row {k}", list(row)) for k, row in enumerate(a.to_delayed())]
    if not isinstance(a, list | tuple) or not all(
        isinstance(each, str | os.PathLike) for each in a
    ):
        raise TypeError(
            f"a is {reprlib.repr(a)}, expected a sparse matrix, a Dask array or a list of paths"
        )
    if not a:
        raise ValueError("a is an empty list, expected a path for each block of rows")
    # A worker's own folder may be another.
    paths = [os.path.abspath(os.fsdecode(each)) for each in a]
    return [Source(path, path) for path in paths]
