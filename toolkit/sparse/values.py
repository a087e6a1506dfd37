"""New arrays of values or indices, copied or computed by all threads."""

from typing import Any

import numpy as np

from tensorsmith.core import memory
from tensorsmith.core.checks import Array, DType
from tensorsmith.kernels.dense.elementwise import map_values
from tensorsmith.kernels.operators import COMPARISONS, IDENTITY, LOG1P, SQRT
from tensorsmith.kernels.runtime import threads

_BOOL, _BYTE = np.dtype(np.bool_), np.dtype(np.uint8)
_NO_SCALAR = np.zeros(1, _BYTE)
_BYTES_PER_UNIT = 16


def result_dtype(operator: int, dtype: DType) -> DType:
    return _BOOL if operator in COMPARISONS else dtype


def mapped(values: Array, operator: int, dtype: DType, scalar: Any = 0) -> Array | None:
    """`operator(value, scalar)` for each of some contiguous values, computed in `dtype`.

    None if that makes an infinity, or a new NaN.
    """
    results = memory.allocate(values.shape, result_dtype(operator, dtype))
    work = values.size if operator in (SQRT, LOG1P) else values.nbytes // _BYTES_PER_UNIT
    status = map_values(threads.split(work), values, np.array([scalar], dtype), results, operator)
    return None if status else results


def copy_into(copy: Array, array: Array) -> Array:
    """Copy between contiguous arrays of one size and dtype."""
    source, target = array.reshape(-1).view(_BYTE), copy.reshape(-1).view(_BYTE)
    task = threads.split(array.nbytes // _BYTES_PER_UNIT)
    map_values(task, source, _NO_SCALAR, target, IDENTITY)
    return copy


def copied(array: Array) -> Array:
    """A copy of a contiguous array."""
    return copy_into(memory.allocate(array.shape, array.dtype), array)


def widened(values: Array, dtype: DType) -> Array:
    """Contiguous values in a dtype that holds each of them, which is no copy if they have it."""
    if values.dtype == dtype or dtype.kind == "c":
        return memory.contiguous(values, dtype)
    results = memory.allocate(values.shape, dtype)
    task = threads.split(results.nbytes // _BYTES_PER_UNIT)
    map_values(task, values, np.zeros(1, dtype), results, IDENTITY)
    return results
