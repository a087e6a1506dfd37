"""Putting values into another dtype, without changing one by more than rounding."""

import reprlib

import numpy as np

from tensorsmith.core.checks import Array, DType, is_integer


def can_cast(source: DType, dest: DType) -> bool:
    """Whether a ufunc's `out` would allow a cast.

    Unlike there, any integers go into any others, and text is never cut.
    """
    if source.kind in "iu" and dest.kind in "iu":
        return True
    return bool(np.can_cast(source, dest, "safe" if dest.kind in "SU" else "same_kind"))


def cast(values: Array, dtype: DType, name: str) -> Array:
    """`values` in a dtype that `can_cast` allows, unless one is beyond its range."""
    if values.dtype == dtype:
        return values
    with np.errstate(over="ignore", invalid="ignore"):
        result = values.astype(dtype)
    if values.size and not np.can_cast(values.dtype, dtype):
        if dtype.kind in "iu":
            limits = np.iinfo(dtype)
            lost = (values < limits.min) | (values > limits.max)
        elif np.can_cast(dtype, np.clongdouble):
            lost = np.isfinite(values) & ~np.isfinite(result)
        else:
            return result
        if lost.any():
            raise ValueError(f"{name} has the value {values[lost][0]}, which {dtype} cannot hold")
    return result


def is_default(fill: object) -> bool:
    return (type(fill) is int or is_integer(fill)) and fill == 0


def fill_value(fill: object, dtype: DType) -> Array:
    """The `fill` argument as an array of rank 0. The integer 0 means zero bytes in any dtype."""
    if is_default(fill):
        return np.zeros((), dtype)
    value = np.asarray(fill)
    if value.dtype.hasobject and is_integer(fill):
        raise ValueError(f"fill is {reprlib.repr(fill)}, expected at most 64 bits")
    is_number = np.can_cast(value.dtype, np.clongdouble)
    if not value.ndim and is_number and value.dtype.kind != "c" and dtype.kind in "biu":
        with np.errstate(invalid="ignore"):
            whole = value.astype(dtype)
        if whole.item() != value.item():
            raise ValueError(f"fill is {fill}, which {dtype} cannot hold")
        return whole
    if value.ndim or value.dtype.hasobject or not can_cast(value.dtype, dtype):
        raise TypeError(f"fill is {reprlib.repr(fill)}, expected one value of dtype {dtype}")
    return cast(value, dtype, "fill")
