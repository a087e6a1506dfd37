"""Fast sparse products, transposes, tiles and broadcasts for NumPy and SciPy, with a profiler."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tensorsmith.broadcast.axis_ops import AxisOp
    from tensorsmith.broadcast.dimension import dim
    from tensorsmith.broadcast.fact import Fact
    from tensorsmith.broadcast.functions import broadcast_arrays, broadcast_to, expand
    from tensorsmith.broadcast.op import MultiBroadcastTo
    from tensorsmith.broadcast.shapes import broadcast_shapes
    from tensorsmith.core.threads import get_num_threads, set_num_threads
    from tensorsmith.layout.hlo import read_hlo
    from tensorsmith.layout.layout import Layout
    from tensorsmith.layout.pack import pack, unpack
    from tensorsmith.profiling.config import BenchmarkConfig
    from tensorsmith.profiling.measurement import PerformanceMeasurement
    from tensorsmith.profiling.profiler import SparseProfiler
    from tensorsmith.profiling.trace.files import load_profile
    from tensorsmith.profiling.trace.recorder import profile
    from tensorsmith.sparse.convert import convert, to_sparse
    from tensorsmith.sparse.formats import formats
    from tensorsmith.sparse.matmul import matmul
    from tensorsmith.sparse.read import read
    from tensorsmith.sparse.tuning.operator import tune
    from tensorsmith.tiling.concat import concat
    from tensorsmith.tiling.copies import copy_data, copy_raw, copy_region
    from tensorsmith.tiling.fold import fold
    from tensorsmith.tiling.map import map_tiles
    from tensorsmith.tiling.plan import plan_tiles
    from tensorsmith.tiling.shape import TensorShape
    from tensorsmith.tiling.tensor import Tensor
    from tensorsmith.tiling.tiles import flatten_tiles, to_tiles, to_tiles_per_batch
    from tensorsmith.tiling.transpose import transpose
    from tensorsmith.tiling.unfold import unfold

__all__ = [
    "AxisOp",
    "BenchmarkConfig",
    "Fact",
    "Layout",
    "MultiBroadcastTo",
    "PerformanceMeasurement",
    "SparseProfiler",
    "Tensor",
    "TensorShape",
    "broadcast_arrays",
    "broadcast_shapes",
    "broadcast_to",
    "concat",
    "convert",
    "copy_data",
    "copy_raw",
    "copy_region",
    "dim",
    "expand",
    "flatten_tiles",
    "fold",
    "formats",
    "get_num_threads",
    "load_profile",
    "map_tiles",
    "matmul",
    "pack",
    "plan_tiles",
    "profile",
    "read",
    "read_hlo",
    "set_num_threads",
    "to_sparse",
    "to_tiles",
    "to_tiles_per_batch",
    "transpose",
    "tune",
    "unfold",
    "unpack",
]

# Each name loads on first use, so that importing the package does not load Numba.
_HOMES = {
    "AxisOp": "broadcast.axis_ops",
    "BenchmarkConfig": "profiling.config",
    "Fact": "broadcast.fact",
    "Layout": "layout.layout",
    "MultiBroadcastTo": "broadcast.op",
    "PerformanceMeasurement": "profiling.measurement",
    "SparseProfiler": "profiling.profiler",
    "Tensor": "tiling.tensor",
    "TensorShape": "tiling.shape",
    "broadcast_arrays": "broadcast.functions",
    "broadcast_shapes": "broadcast.shapes",
    "broadcast_to": "broadcast.functions",
    "concat": "tiling.concat",
    "convert": "sparse.convert",
    "copy_data": "tiling.copies",
    "copy_raw": "tiling.copies",
    "copy_region": "tiling.copies",
    "dim": "broadcast.dimension",
    "expand": "broadcast.functions",
    "flatten_tiles": "tiling.tiles",
    "fold": "tiling.fold",
    "formats": "sparse.formats",
    "get_num_threads": "core.threads",
    "load_profile": "profiling.trace.files",
    "map_tiles": "tiling.map",
    "matmul": "sparse.matmul",
    "pack": "layout.pack",
    "plan_tiles": "tiling.plan",
    "profile": "profiling.trace.recorder",
    "read": "sparse.read",
    "read_hlo": "layout.hlo",
    "set_num_threads": "core.threads",
    "to_sparse": "sparse.convert",
    "to_tiles": "tiling.tiles",
    "to_tiles_per_batch": "tiling.tiles",
    "transpose": "tiling.transpose",
    "tune": "sparse.tuning.operator",
    "unfold": "tiling.unfold",
    "unpack": "layout.pack",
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
