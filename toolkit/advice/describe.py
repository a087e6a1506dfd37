"""Summaries of the matrix and the machine that a profile was made on."""

import importlib.metadata
import math
import os
from typing import Any

import numpy as np

from tensorsmith.advice.jobs import format_name, product_dtype
from tensorsmith.advice.measurement import Machine, MatrixSummary, PerformanceMeasurement
from tensorsmith.core.checks import UnsuitableError
from tensorsmith.core.timing import bandwidth, processor_name
from tensorsmith.graphs.paths import Searcher
from tensorsmith.kernels.runtime import thread_count
from tensorsmith.solvers.errors import NotFiniteError, SingularError
from tensorsmith.solvers.forecast import forecast
from tensorsmith.sparse.formats.coo import Coo
from tensorsmith.sparse.formats.csr import Csr, Storage
from tensorsmith.sparse.pattern import counts_on_grid
from tensorsmith.sparse.snapshot import sorted_rows

_GRID = 96
# Past either, ordering could take longer than all the rest of a profile. A mesh's levels are thin.
_MOST_ANALYSED, _WIDEST_LEVEL = 20_000_000, 50_000


def describe_machine() -> Machine:
    packages = "tensorsmith", "numpy", "scipy", "numba"
    versions = {name: importlib.metadata.version(name) for name in packages}
    return Machine(processor_name(), thread_count.get_num_threads(), bandwidth(), versions)


def describe_matrix(matrix: Storage, name: str | None) -> MatrixSummary:
    """The summary of a matrix for the report. It also checks every index."""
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


def _widest_level(rows: Csr) -> int:
    """The size of the largest level of a breadth-first search from the vertex of highest degree."""
    hub = np.array([np.diff(rows.indptr).argmax()], np.int32)
    edges = rows.with_data(np.ones(rows.nnz))
    distances = Searcher(edges, False, False).from_each(hub, math.inf, False)[0]
    return int(np.bincount(distances[np.isfinite(distances)].astype(np.intp)).max())


def describe_factoring(matrix: Any, analysis: PerformanceMeasurement) -> None:
    """Add what factoring a square matrix would take, or why that is not told."""
    if matrix.shape[0] != matrix.shape[1] or not matrix.shape[0]:
        return
    try:
        rows, _ = sorted_rows(matrix)
        if rows.nnz > _MOST_ANALYSED:
            raise UnsuitableError(f"it has over {_MOST_ANALYSED:,} entries")
        if rows.shape[0] > _WIDEST_LEVEL and _widest_level(rows) > _WIDEST_LEVEL:
            raise UnsuitableError("its graph is so closely knit that ordering it would take long")
        expected = forecast(rows.astype(product_dtype(matrix.dtype)))
    except (UnsuitableError, SingularError, NotFiniteError, MemoryError) as error:
        analysis.labels["not_factored"] = str(error) or "out of memory"
        return
    analysis.add_metric("factor_entries", expected.entries)
    analysis.add_metric("factor_bytes", expected.nbytes)
    analysis.add_metric("factor_flops", expected.flops)
    analysis.add_metric("factor_time_ms", 1e3 * expected.seconds)


def reading(path: str, name: str | None = None) -> str:
    return f"a = ts.read({path!r})" if name is None else f"a = ts.read({path!r}, name={name!r})"
