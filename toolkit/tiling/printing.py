"""A tensor as text, in SMAUG's format."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tensorsmith.core.checks import Array, DType
from tensorsmith.core.text import printable
from tensorsmith.tiling.shape import Index, TensorShape

_ELEMENTS_AT_ONCE = 4096


@functools.lru_cache(maxsize=64)
def element_formatter(dtype: DType) -> Callable[[Any], str]:
    # Asking NumPy what casts safely also finds the number types of ml_dtypes.
    if dtype.kind in "biu" or np.can_cast(dtype, np.int64):
        return lambda value: str(int(value))
    if dtype.kind == "f" or np.can_cast(dtype, np.float64):
        return lambda value: f"{float(value):g}"
    if dtype.kind == "c":
        return lambda value: f"{complex(value):g}"
    return lambda value: printable(str(value))


def tensor_text(name: str, array: Array) -> Iterator[str]:
    """A header, then a block for each matrix of the last two axes, in pieces of bounded size."""
    yield f"{printable(name)}, shape = {TensorShape(array.shape)}\n"
    if not array.size:
        return
    formatted, matrices = element_formatter(array.dtype), np.atleast_2d(array)
    for index in TensorShape(matrices.shape[:-2]).indices():
        yield f"{Index((*index, 0, 0)[: array.ndim])}\n[ "
        for number, row in enumerate(matrices[index]):
            yield "\n  " if number else ""
            for start in range(0, len(row), _ELEMENTS_AT_ONCE):
                yield " ".join(map(formatted, row[start : start + _ELEMENTS_AT_ONCE])) + " "
        yield " ]\n"
