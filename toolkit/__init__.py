"""Threaded sparse kernels for NumPy and SciPy, and a profiler that finds the fastest format."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tensorsmith.core.threads import get_num_threads, set_num_threads
    from tensorsmith.profiling.config import BenchmarkConfig
    from tensorsmith.profiling.measurement import PerformanceMeasurement
    from tensorsmith.profiling.profiler import SparseProfiler
    from tensorsmith.sparse.convert import convert, to_sparse
    from tensorsmith.sparse.formats import formats
    from tensorsmith.sparse.matmul import matmul
    from tensorsmith.sparse.read import read
    from tensorsmith.sparse.tuning.operator import tune

__all__ = [
    "BenchmarkConfig",
    "PerformanceMeasurement",
    "SparseProfiler",
    "convert",
    "formats",
    "get_num_threads",
    "matmul",
    "read",
    "set_num_threads",
    "to_sparse",
    "tune",
]

# Each name loads on first use, so that importing the package does not load Numba.
_HOMES = {
    "BenchmarkConfig": "profiling.config",
    "PerformanceMeasurement": "profiling.measurement",
    "SparseProfiler": "profiling.profiler",
    "convert": "sparse.convert",
    "formats": "sparse.formats",
    "get_num_threads": "core.threads",
    "matmul": "sparse.matmul",
    "read": "sparse.read",
    "set_num_threads": "core.threads",
    "to_sparse": "sparse.convert",
    "tune": "sparse.tuning.operator",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
        globals()[name] = value
        return value


def __dir__() -> list[str]:
    return list(__all__)
