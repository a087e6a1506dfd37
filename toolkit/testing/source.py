"""Showing a failing example as the code that builds it."""

import dataclasses
import math
import weakref
from typing import Any, TypeVar

import numpy as np
import scipy.sparse

from tensorsmith.core.checks import Array, DType
from tensorsmith.layout.layout import Layout
from tensorsmith.schemas.message import Message, set_fields
from tensorsmith.sparse.formats.sparse_array import SparseArray
from tensorsmith.testing.values import counting

Example = TypeVar("Example")


def _number(value: Any) -> str:
    if isinstance(value, complex | np.complexfloating):
        return f"complex({_number(value.real)}, {_number(value.imag)})"
    if math.isfinite(value):
        return str(value)
    return "np.nan" if math.isnan(value) else "np.inf" if value > 0 else "-np.inf"


def _dtype(dtype: DType) -> str:
    return f"np.{dtype.name}" if dtype.isnative else repr(dtype.str)


def _nested(array: Any) -> str:
    return f"[{', '.join(map(_nested, array))}]" if array.ndim else _number(array[()])


def _array(array: Array) -> str:
    dtype = _dtype(array.dtype)
    if not array.size:
        return f"np.zeros({array.shape}, {dtype})"
    counts_up = array.tobytes() == counting(array.shape, array.dtype).tobytes()
    if counts_up and array.size > 4 and array.flags.c_contiguous:
        return f"np.arange(1, {array.size + 1}).astype({dtype}).reshape({array.shape})"
    order = ", order='F'" if array.flags.fnc else ""
    return f"np.array({_nested(array)}, {dtype}{order})"


def _sparse(matrix: Any) -> str:
    match matrix.format:
        case "coo":
            arrays: tuple[Any, ...] = matrix.data, matrix.coords
        case "csr" | "csc" | "bsr":
            arrays = matrix.data, matrix.indices, matrix.indptr
        case "dia":
            arrays = matrix.data, matrix.offsets
        case name:
            return f"{_sparse(matrix.tocsr())}.to{name}()"
    return f"scipy.sparse.{matrix.format}_array({source_of(arrays)}, shape={matrix.shape})"


def source_of(value: Any) -> str:
    """An expression for `value`, in terms of `np`, `scipy.sparse`, `ts` and the message classes."""
    if isinstance(value, np.ndarray):
        return _array(value)
    if scipy.sparse.issparse(value):
        return _sparse(value)
    if isinstance(value, SparseArray):
        return f"ts.convert({_sparse(value.tocsr())}, {value.format!r})"
    if isinstance(value, Layout):
        return f"ts.{value!r}"
    if isinstance(value, Message):
        fields = (f"{name}={source_of(item)}" for name, item in set_fields(value))
        return f"{type(value).__name__}({', '.join(fields)})"
    if isinstance(value, tuple):
        return f"({', '.join(map(source_of, value))}{',' if len(value) == 1 else ''})"
    if isinstance(value, list):
        return f"[{', '.join(map(source_of, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{key!r}: {source_of(item)}' for key, item in value.items())}}}"
    return _number(value) if isinstance(value, float) else repr(value)


@dataclasses.dataclass
class _Printer:
    """Reads its object when it prints, since a user's strategy may have changed it by then."""

    example: weakref.ref[Any]

    def __call__(self, printer: Any, cycle: bool) -> None:
        printer.text(source_of(self.example()))

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle or a deep copy is an ordinary object."""
        return type(None), ()


def printing_as_code(example: Example) -> Example:
    """Hypothesis looks for this hook on the object, so the class can stay SciPy's own."""
    vars(example)["_repr_pretty_"] = _Printer(weakref.ref(example))
    return example


class Arguments(tuple[Any, ...]):
    """A tuple that prints its arrays in full, which NumPy would round and shorten."""

    __slots__ = ()

    def __repr__(self) -> str:
        return source_of(self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        with printer.indent(4):
            printer.text("(")
            for item in self:
                printer.break_()
                printer.text(f"{source_of(item)},")
        printer.break_()
        printer.text(")")
