"""Moving an array's elements to and from their places in a layout."""

import functools
import math
import reprlib
from typing import Any, NamedTuple, cast

import numpy as np

from tensorsmith.copying.engine import copy_of, run_copy
from tensorsmith.core import memory
from tensorsmith.core.checks import Array, DType, Shape, movable_array
from tensorsmith.core.events import Cost, listeners, outermost, record, recorded
from tensorsmith.core.indexing import row_major_strides
from tensorsmith.kernels.dense.bits import pack_bits, unpack_bits
from tensorsmith.kernels.runtime import threads
from tensorsmith.layout.element_types import BITS, dtype_of, element_type_of
from tensorsmith.layout.layout import Layout, as_layout, layout_or_text
from tensorsmith.layout.pack_plan import Pass, plan_passes

_BYTE = np.dtype(np.uint8)
_VALUES_PER_WORK = 16


class _Moves(NamedTuple):
    """All that follows from a layout and an array's strides.

    It is cached, since finding it takes as long as copying 200 kB.
    """

    layout: Layout
    nbytes: int
    elements: int
    passes: list[Pass]


def _static(given: Layout | str) -> Layout:
    """A layout that data can be moved to."""
    layout = as_layout(given)
    layout._bounds()
    bits, needed = layout._bits, BITS[layout.element_type]
    if bits < needed or (bits > 8 and bits % 8):
        raise ValueError(
            f"cannot move elements of {needed} bits to slots of {bits}, as in {layout}: "
            "expected enough bits, and whole bytes if over 8"
        )
    return layout


def _moves(layout: Layout, strides: Shape, itemsize: int, packing: bool) -> _Moves:
    nbytes, passes = cast(int, layout.nbytes), []
    if layout.size:
        physical = tuple(strides[axis] for axis in reversed(layout.minor_to_major))
        slot = max(1, layout._bits // 8)
        passes = plan_passes(layout._bounds(), physical, layout.tiles, itemsize, slot, packing)
    return _Moves(layout, nbytes, cast(int, layout.padded_elements), passes)


@functools.lru_cache(maxsize=64)
def _packing(given: Layout | str, dtype: DType, shape: Shape, strides: Shape) -> _Moves:
    layout = _static(given)
    if element_type_of(dtype) != layout.element_type:
        raise TypeError(f"x has dtype {dtype}, but {layout} holds {dtype_of(layout.element_type)}")
    if shape != layout.dims:
        raise ValueError(f"x has shape {shape}, but the layout is {layout}")
    memory.require(cast(int, layout.nbytes), f"an array in layout {layout}")
    return _moves(layout, strides, dtype.itemsize, packing=True)


@functools.lru_cache(maxsize=64)
def _unpacking(given: Layout | str) -> tuple[Shape, DType, int, _Moves]:
    """The result's shape and dtype, the bits of a slot, and the moves."""
    layout = _static(given)
    dtype, dims = dtype_of(layout.element_type), cast(Shape, layout.dims)
    strides = row_major_strides(dims, dtype.itemsize)
    return dims, dtype, layout._bits, _moves(layout, strides, dtype.itemsize, packing=False)


def _recode(kernel: Any, source: Array, dest: Array, bits: int) -> None:
    """Run a kernel of `bits.py`. The last group may be short on both sides, and is padded."""
    group = 8 // math.gcd(bits, 8)
    steps = (group, group * bits // 8) if kernel is pack_bits else (group * bits // 8, group)
    groups = min(source.size // steps[0], dest.size // steps[1])
    read, written = groups * steps[0], groups * steps[1]
    task = threads.split(groups * group // _VALUES_PER_WORK)
    kernel(task, source[:read], dest[:written], bits, group)
    last = np.empty(steps[1], _BYTE)
    kernel(
        threads.ALONE, np.append(source[read:], np.zeros(8, _BYTE))[: steps[0]], last, bits, group
    )
    dest[written:] = last[: dest.size - written]


@recorded(lambda result, x, layout: Cost([x], as_layout(layout)))
def pack(x: object, layout: Layout | str) -> Array:
    """Return the bytes of `x` in a layout, as a flat uint8 array. The padding is zeros.

    >>> pack(np.arange(1, 7, dtype=np.uint8).reshape(2, 3), "u8[2,3]{1,0:T(2,2)}")
    array([1, 2, 4, 5, 3, 0, 6, 0], dtype=uint8)
    """
    array, given = movable_array(x, "x"), layout_or_text(layout)
    layout, nbytes, elements, passes = _packing(given, array.dtype, array.shape, array.strides)
    if not passes:
        return memory.allocate((nbytes,), _BYTE)
    itemsize = array.itemsize
    for each in passes:
        is_last = each is passes[-1]
        count, slot = (
            (elements, max(1, layout._bits // 8)) if is_last else (each.elements, itemsize)
        )
        tiled = memory.allocate((count * slot,), _BYTE, zeroed=each.padded or count > each.elements)
        for plan, in_tiled, in_array in each.copies:
            run_copy(plan, tiled, array, in_tiled, in_array)
        array = tiled
    if layout._bits < 8:
        packed = memory.allocate((nbytes,), _BYTE)
        _recode(pack_bits, array, packed, layout._bits)
        array = packed
    return array


def _bytes_of(buffer: object) -> Array:
    if isinstance(buffer, bytes | bytearray | memoryview):
        buffer = np.frombuffer(buffer, _BYTE)
    array = movable_array(buffer, "buffer")
    if array.dtype != _BYTE:
        raise TypeError(f"buffer is {reprlib.repr(buffer)} of dtype {array.dtype}, expected uint8")
    return array


def _cost_of_unpack(result: Array, buffer: object, layout: Layout | str) -> Cost:
    return Cost([as_layout(layout)], result)


def unpack(buffer: object, layout: Layout | str) -> Array:
    """Return the C-ordered array whose bytes in a layout are `buffer`, flat uint8 or `bytes`.

    >>> unpack(bytes([1, 3, 2, 4]), "u8[2,2]{0,1}").tolist()
    [[1, 2], [3, 4]]
    """
    if listeners and outermost():
        return record("unpack", _cost_of_unpack, unpack, buffer, layout)
    tiled = buffer if type(buffer) is np.ndarray and buffer.dtype is _BYTE else _bytes_of(buffer)
    dims, dtype, bits, (layout, nbytes, elements, passes) = _unpacking(layout_or_text(layout))
    if tiled.shape != (nbytes,):
        raise ValueError(f"buffer has shape {tiled.shape}, but {layout} takes {nbytes} flat bytes")
    result = memory.allocate(dims, dtype)
    if not passes:
        return result
    tiled = tiled if tiled.flags.c_contiguous else copy_of(tiled)
    if bits < 8:
        unpacked = memory.allocate((elements,), _BYTE)
        _recode(unpack_bits, tiled, unpacked, bits)
        tiled = unpacked
    number = len(passes)
    while (number := number - 1) >= 0:
        array = memory.allocate((passes[number - 1].elements,), dtype) if number else result
        for plan, in_tiled, in_array in passes[number].copies:
            run_copy(plan, array, tiled, in_array, in_tiled)
        tiled = array
    return result
