"""Argument checks. A wrong type or dtype is a TypeError, any other refusal a ValueError."""

import functools
import numbers
import os
import reprlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
DType = np.dtype[Any]
PathLike = str | os.PathLike[str]
Shape = tuple[int, ...]

# NumPy's limits.
MAX_RANK, MAX_SIZE = 64, 2**63 - 1


class UnsuitableError(ValueError):
    """Sound input that one format or job cannot take. A comparison skips it and goes on."""


class TooLargeError(UnsuitableError):
    """A job needs more memory than is free."""


class CallersError(Exception):
    """It carries, as its cause, an exception that must reach the caller's own code unchanged."""


class BrokenIndexError(ValueError):
    """A sparse matrix's index is out of range, or its `indptr` falls. SciPy would crash on it."""


def is_integer(value: object) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool)


def whole_number(value: object, name: str, least: int, most: int | None = None) -> int:
    """An integer within its limits."""
    if type(value) is not int and not is_integer(value):
        raise TypeError(f"{name} is {reprlib.repr(value)}, expected an integer")
    number = int(cast(int, value))
    if number < least or (most is not None and number > most):
        unbounded = most is None or (most == MAX_SIZE and number < least)
        expected = f"at least {least}" if unbounded else f"{least} to {most}"
        raise ValueError(f"{name} is {number}, expected {expected}")
    return number


def one_of(value: object, name: str, choices: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        kind = ValueError if isinstance(value, str) else TypeError
        raise kind(f"{name} is {reprlib.repr(value)}, expected one of {', '.join(choices)}")
    return value


def as_tuple(values: object, name: str) -> tuple[Any, ...]:
    """One entry for each axis, from a tuple, a list, a range or an array."""
    if not isinstance(values, tuple):
        if isinstance(values, np.ndarray):
            values = values.tolist() if values.size <= MAX_RANK else range(values.size)
        if not isinstance(values, Sequence) or isinstance(values, str | bytes):
            raise TypeError(f"{name} is {reprlib.repr(values)}, expected a sequence")
    if len(values) > MAX_RANK:
        raise ValueError(
            f"{name} has {len(values)} entries, but arrays have at most {MAX_RANK} axes"
        )
    return tuple(values)


def whole_numbers(values: object, name: str, least: int, count: int | None = None) -> Shape:
    """A sequence of integers, of `count` entries if that is given."""
    entries = as_tuple(values, name)
    if count is not None and len(entries) != count:
        raise ValueError(f"{name} is {entries}, expected {count} entries")
    for entry in entries:
        if type(entry) is not int or not least <= entry <= MAX_SIZE:
            return tuple(
                whole_number(
                    value, f"axis {axis} of {name} {reprlib.repr(entries)}", least, MAX_SIZE
                )
                for axis, value in enumerate(entries)
            )
    return entries


def for_each_axis(values: object, name: str, least: int, count: int) -> Shape:
    """As `whole_numbers`, but one integer stands for all."""
    if isinstance(values, numbers.Number):
        return (whole_number(values, name, least, MAX_SIZE),) * count
    return whole_numbers(values, name, least, count)


def axis_number(axis: object, rank: int, name: str = "axis") -> int:
    """An axis counted from the front. It may be given from the back, as in NumPy."""
    number = axis if type(axis) is int else whole_number(axis, name, -MAX_SIZE)
    if not -rank <= number < rank:
        raise ValueError(f"{name} is {number}, but there are {rank} axes")
    return number % rank


def axis_numbers(axes: object, rank: int) -> Shape:
    """One axis, or several different ones."""
    given = (axes,) if is_integer(axes) else as_tuple(axes, "axes")
    found = tuple(axis_number(axis, rank, f"one of axes {given}") for axis in given)
    if len(set(found)) < len(found):
        raise ValueError(f"axes is {given}, which names an axis twice")
    return found


def as_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"the path is {reprlib.repr(path)}, expected a str or os.PathLike")
    return Path(os.fsdecode(path))


@functools.lru_cache(maxsize=256)
def value_dtype(dtype: DType) -> DType:
    """The dtype that kernels compute in for values stored as `dtype`."""
    if dtype.kind not in "biufc" or dtype.itemsize > (16 if dtype.kind == "c" else 8):
        raise TypeError(
            f"dtype {dtype} is not supported: expected bool, an integer, "
            "float16 to float64, complex64 or complex128"
        )
    return np.dtype(np.float32 if dtype.char == "e" else dtype.name)


def plain_array(value: object, name: str) -> Array:
    """`value` by any of the array protocols, without a copy where they allow."""
    if type(value) is np.ndarray:
        return value
    if isinstance(value, np.ma.MaskedArray):
        raise TypeError(f"{name} is a masked array, whose mask would be ignored: use .filled(0)")
    try:
        if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
            return np.from_dlpack(value)
        return np.asarray(value)
    except (TypeError, RuntimeError, BufferError) as error:
        # Such as a tensor on a GPU, or one that records gradients. Its library says what to do.
        raise TypeError(
            f"{name} is a {type(value).__name__} that NumPy cannot read: {error}"
        ) from None


def dense_array(value: object, name: str) -> Array:
    """`value` as a plain array of numbers, without a copy where it is one."""
    array = plain_array(value, name)
    if array.dtype.kind not in "biufc":
        raise TypeError(
            f"{name} is a {type(value).__name__} of dtype {array.dtype}, expected numbers"
        )
    return array


def movable_array(value: object, name: str) -> Array:
    """`value` as a plain array whose items are mere bytes, without a copy where it is one."""
    array = plain_array(value, name)
    if array.dtype.hasobject:
        raise TypeError(
            f"{name} is a {type(value).__name__} of dtype {array.dtype}, expected an array whose "
            "items have a fixed size and hold no Python objects"
        )
    return array


def writable_array(value: object, name: str) -> Array:
    """A plain view of an array that the caller gave us to write to."""
    if not isinstance(value, np.ndarray):
        raise TypeError(f"{name} is a {type(value).__name__}, expected a NumPy array")
    array = movable_array(value, name)
    if array.nbytes and 0 in array.strides and 0 in array.squeeze().strides:
        raise ValueError(
            f"{name} is a broadcast view with strides {array.strides}, so is read-only"
        )
    if not array.flags.writeable:
        raise ValueError(f"{name} is read-only")
    return array


def output_array(out: object, shape: Shape, dtype: DType) -> Array:
    """A plain view of `out`, once it is known to suit the result."""
    array = writable_array(out, "out")
    if array.dtype != dtype:
        raise TypeError(f"out has dtype {array.dtype}, but the result has dtype {dtype}")
    if array.shape != shape:
        raise ValueError(f"out has shape {array.shape}, but the result has shape {shape}")
    return array
