"""Summaries of the matrix and the machine that a profile was made on."""

import importlib.metadata
import itertools

import numpy as np

from tensorsmith.core.timing import bandwidth, processor_name
from tensorsmith.kernels import threads
from tensorsmith.profiling.measurement import Machine, MatrixSummary
from tensorsmith.sparse.formats.base import Storage
from tensorsmith.sparse.formats.coo import Coo

_GRID = 96
_LEAST_GRID = 12
_BLOCK_ENTRIES = 1 << 20


def describe_machine() -> Machine:
    packages = "tensorsmith", "numpy", "scipy", "numba"
    versions = {name: importlib.metadata.version(name) for name in packages}
    return Machine(processor_name(), threads.get_num_threads(), bandwidth(), versions)


def describe_matrix(matrix: Storage, name: str | None) -> MatrixSummary:
    """Also checks every index."""
    shape, dtype = matrix.shape, matrix.data.dtype
    coo = matrix if isinstance(matrix, Coo) else Coo.convert(matrix)
    coo.check()
    height, width = (
        min(size, max(_LEAST_GRID, round(_GRID * size / max(*shape, 1)))) for size in shape
    )
    counts = np.zeros(height * width, np.int64)
    for start, end in itertools.pairwise([*range(0, coo.nnz, _BLOCK_ENTRIES), coo.nnz]):
        down, across = (
            np.minimum(indices[start:end] * (cells / size), cells - 1).astype(np.int64)
            for indices, cells, size in (
                (coo.rows, height, shape[0]),
                (coo.columns, width, shape[1]),
            )
        )
        counts += np.bincount(down * width + across, minlength=counts.size)
    title = f"{shape[0]} x {shape[1]} matrix" if name is None else name
    return MatrixSummary(title, *shape, coo.nnz, str(dtype), counts.reshape(height, width).tolist())
