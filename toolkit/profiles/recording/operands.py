"""A recorded call's operands, as XLA's layouts."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from tensorsmith.core.checks import MAX_SIZE, Array, DType, Shape, plain_array
from tensorsmith.core.events import Cost, Described
from tensorsmith.layout.element_types import element_type_of
from tensorsmith.layout.layout import Layout
from tensorsmith.sparse.formats.registry import storage_of
from tensorsmith.tiling.tensor import Tensor

_MOST_OPERANDS, _REMEMBERED = 8, 1024


class Operand(NamedTuple):
    layout: Layout
    # What the layout leaves unsaid, such as a sparse format.
    form: str = ""

    def __str__(self) -> str:
        return f"{self.layout}{f' /*{self.form}*/' if self.form else ''}"


_dense_seen: dict[tuple[Any, ...], Operand] = {}


class Kind(NamedTuple):
    """Calls of one kind are added up. Past a limit on their number, kinds lose their operands."""

    function: str
    operands: tuple[Operand, ...] = ()
    result: Operand | None = None


class Work(NamedTuple):
    kind: Kind
    flops: int
    nbytes: int


@functools.lru_cache(maxsize=_REMEMBERED)
def _plain(dtype: DType, shape: Shape, form: str) -> Operand:
    if math.prod(shape) * dtype.itemsize > MAX_SIZE:  # as a sparse matrix may be
        return Operand(Layout("opaque"), f"{form} {dtype.name} {shape}")
    if element_type := element_type_of(dtype):
        return Operand(Layout(element_type, shape), form)
    as_bytes = Layout("u8", (*shape[:63], dtype.itemsize))
    return Operand(as_bytes, f"{form} {dtype.name}".lstrip())


def _dense(value: Any, array: Array) -> Operand:
    labels = (value.data_format, value.alignment) if isinstance(value, Tensor) else ()
    key = array.dtype, array.shape, array.strides, labels
    if (operand := _dense_seen.get(key)) is None:
        try:
            operand = Operand(Layout.of(value if labels else array))
        except (TypeError, ValueError):
            operand = _plain(array.dtype, array.shape, "" if array.flags.forc else "strided")
        if len(_dense_seen) > _REMEMBERED:
            _dense_seen.clear()
        _dense_seen[key] = operand
    return operand


def _described(value: Any) -> tuple[Operand, int]:
    """An operand or a result, and its bytes."""
    if type(value) is np.ndarray:
        return _dense(value, value), value.nbytes
    if isinstance(value, Described):
        return _plain(value.dtype, value.shape, value.form), value.nbytes
    if isinstance(value, Layout):
        return Operand(value), value.nbytes or 0
    if (storage := storage_of(value)) is not None:
        return _plain(storage.data.dtype, storage.shape, value.format), storage.nbytes
    array = plain_array(value, "x")
    return _dense(value, array), array.nbytes


def work_of(function: str, cost: Cost) -> Work:
    operands = [_described(value) for value in cost.operands[:_MOST_OPERANDS]]
    result, written = _described(cost.result)
    nbytes = written + sum(size for _, size in operands) if cost.nbytes is None else cost.nbytes
    kind = Kind(function, tuple(operand for operand, _ in operands), result)
    return Work(kind, cost.flops, nbytes)
