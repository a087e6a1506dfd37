"""Summaries of the matrix and the machine that a profile was made on."""

import importlib.metadata
import os
from typing import Any

from tensorsmith.core.timing import bandwidth, processor_name
from tensorsmith.kernels.runtime import thread_count
from tensorsmith.profiling.jobs import format_name, product_dtype
from tensorsmith.profiling.measurement import Machine, MatrixSummary
from tensorsmith.sparse.formats.coo import Coo
from tensorsmith.sparse.formats.csr import Storage
from tensorsmith.sparse.pattern import counts_on_grid

_GRID = 96


def describe_machine() -> Machine:
    packages = "tensorsmith", "numpy", "scipy", "numba"
    versions = {name: importlib.metadata.version(name) for name in packages}
    return Machine(processor_name(), thread_count.get_num_threads(), bandwidth(), versions)


def describe_matrix(matrix: Storage, name: str | None) -> MatrixSummary:
    """Also checks every index."""
    shape, dtype = matrix.shape, matrix.data.dtype
    coo = matrix if isinstance(matrix, Coo) else Coo.convert(matrix)
    coo.check()
    title = f"{shape[0]} x {shape[1]} matrix" if name is None else name
    pattern = counts_on_grid(coo.rows, coo.columns, shape, _GRID)
    return MatrixSummary(title, *shape, coo.nnz, str(dtype), pattern)


def describe_origin(matrix: Any, name: str | None) -> dict[str, str]:
    """Labels for the verdict's code: the format `given`, a `cast`, and the `source` of a file."""
    labels = {"given": format_name(matrix)}
    if matrix.dtype.kind not in "fc":
        labels["cast"] = str(product_dtype(matrix.dtype))
    if name is not None and os.path.isfile(name):
        labels["source"] = reading(name)
    return labels


def reading(path: str, name: str | None = None) -> str:
    return f"a = ts.read({path!r})" if name is None else f"a = ts.read({path!r}, name={name!r})"
