"""Argument checks. A wrong type or dtype is a TypeError, any other refusal a ValueError."""

import functools
import numbers
import os
import reprlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
DType = np.dtype[Any]
PathLike = str | os.PathLike[str]


class UnsuitableError(ValueError):
    """Sound input that one format or job cannot take. A comparison skips it and goes on."""


def whole_number(value: object, name: str, least: int, most: int | None = None) -> int:
    """An integer within its limits."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} is {reprlib.repr(value)}, expected an integer")
    number = int(value)
    if number < least or (most is not None and number > most):
        expected = f"at least {least}" if most is None else f"{least} to {most}"
        raise ValueError(f"{name} is {number}, expected {expected}")
    return number


def as_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"the path is {reprlib.repr(path)}, expected a str or os.PathLike")
    return Path(os.fsdecode(path))


@functools.lru_cache(maxsize=256)
def value_dtype(dtype: DType) -> DType:
    """The dtype that kernels compute in for values stored as `dtype`."""
    if dtype.kind not in "biufc" or dtype.char in "gG":
        raise TypeError(
            f"dtype {dtype} is not supported: expected bool, an integer, "
            "float16 to float64, complex64 or complex128"
        )
    return np.dtype(np.float32 if dtype.char == "e" else dtype.name)


def dense_array(value: object, name: str) -> Array:
    """`value` as a plain array of numbers, without a copy where it is one."""
    if isinstance(value, np.ma.MaskedArray):
        raise TypeError(f"{name} is a masked array, whose mask would be ignored: use .filled(0)")
    array = np.asarray(value)
    if array.dtype.kind not in "biufc":
        raise TypeError(
            f"{name} is a {type(value).__name__} of dtype {array.dtype}, expected numbers"
        )
    return array


def output_array(out: object, shape: tuple[int, ...], dtype: DType) -> Array:
    """A plain view of `out`, once it is known to suit the result."""
    if not isinstance(out, np.ndarray):
        raise TypeError(f"out is a {type(out).__name__}, expected a NumPy array")
    if out.dtype != dtype:
        raise TypeError(f"out has dtype {out.dtype}, but the result has dtype {dtype}")
    if out.shape != shape:
        raise ValueError(f"out has shape {out.shape}, but the result has shape {shape}")
    if not out.flags.writeable:
        raise ValueError("out is read-only")
    return dense_array(out, "out")
