"""What a recorded call worked on, and the flops and bytes that it took."""

import functools
import inspect
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tensorsmith.core.checks import MAX_SIZE, Array, DType, Shape, plain_array
from tensorsmith.core.events import Call
from tensorsmith.layout.element_types import element_type_of
from tensorsmith.layout.layout import Layout, as_layout
from tensorsmith.profiling.flops import multiply_adds
from tensorsmith.sparse.formats import storage_of
from tensorsmith.sparse.tuning.operator import TunedOperator
from tensorsmith.tiling.tensor import Tensor
from tensorsmith.tiling.tiles import Tiles

# The parameters of public functions that hold data.
_DATA = "a", "b", "x", "w", "dense", "dest", "src", "buffer", "data", "mask", "tiles", "self"
_MOST_OPERANDS, _REMEMBERED = 8, 1024


class Operand(NamedTuple):
    layout: Layout
    # What the layout leaves unsaid, such as a sparse format.
    form: str = ""

    def __str__(self) -> str:
        return f"{self.layout}{f' /*{self.form}*/' if self.form else ''}"


_dense_seen: dict[tuple[Any, ...], Operand] = {}


class Work(NamedTuple):
    operands: tuple[Operand, ...]
    result: Operand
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
    if isinstance(value, TunedOperator):
        plan = next(iter(value._shared.matrix.plans.values()))
        return _plain(value.dtype, value.shape, f"tuned {plan.candidate.format}"), plan.nbytes
    if isinstance(value, Tiles):
        whole = value._whole
        nbytes = whole.nbytes if value._copies is None else value._copies.nbytes
        return _plain(whole.dtype, whole.shape, f"{len(value)} tiles"), nbytes
    if (storage := storage_of(value)) is not None:
        return _plain(storage.data.dtype, storage.shape, value.format), storage.nbytes
    array = np.frombuffer(value, np.uint8) if isinstance(value, bytes) else plain_array(value, "x")
    return _dense(value, array), array.nbytes


@functools.cache
def _parameters(function: Callable[..., Any]) -> tuple[str, ...]:
    return tuple(inspect.signature(function).parameters)


def _flops(name: str, given: dict[str, Any], result: Any) -> int:
    """A multiply-add counts as two. -1 is unknown."""
    if name == "matmul" and "self" in given:
        width = math.prod(result.shape[1:]) if isinstance(result, np.ndarray) else None
        return -1 if width is None else int(2 * given["self"]._shared.matrix.csr.nnz * width)
    if name == "matmul" and given.get("mask") is not None:
        are_dense = storage_of(given["a"]) is None and storage_of(given["b"]) is None
        return 2 * int(given["mask"].nnz * len(plain_array(given["b"], "b"))) if are_dense else -1
    if name == "matmul":
        return 2 * multiply_adds(given["a"], given["b"])
    if name == "fold":
        return plain_array(given["w"], "w").size
    return -1 if name in ("map_tiles", "tune") else 0


def work_of(call: Call) -> Work:
    name, result = call.name, call.result
    given = dict(zip(_parameters(call.function), call.arguments, strict=False)) | call.keywords
    values = [value for key, value in given.items() if key in _DATA and value is not None]
    if name == "broadcast_to":
        values = [given["x"]]
    elif name == "broadcast_arrays":
        values, result = list(call.arguments), result[0] if result else ()
    elif name == "concat":
        values = list(given["tensors"]) if isinstance(given["tensors"], list | tuple) else []
    elif name == "flatten_tiles" and not isinstance(given["tiles"], Tiles):
        values = []
    described = [_described(value) for value in values[:_MOST_OPERANDS]]
    outcome, written = _described(values[0] if result is None else result)
    operands, nbytes = (
        [operand for operand, _ in described],
        sum(size for _, size in described) + written,
    )

    if name in ("copy_region", "copy_data", "copy_raw"):
        count = math.prod(map(int, given["size"])) if "size" in given else int(given["count"])
        nbytes = 2 * count * result.dtype.itemsize
    elif name == "concat":
        nbytes = 2 * written
    elif name == "flatten_tiles":
        nbytes = 2 * (described[0][1] if described else written)
    elif name == "broadcast_arrays":
        nbytes += sum(array.nbytes for array in call.result[1:])
    elif name == "to_tiles" and result._copies is None:
        nbytes = 0
    elif name == "pack":
        outcome = Operand(as_layout(given["layout"]))
    elif name == "unpack":
        operands = [Operand(as_layout(given["layout"]))]
    return Work(tuple(operands), outcome, _flops(name, given, result), nbytes)
