"""Moving an array's elements to and from their places in a layout."""

import math
import reprlib
from typing import Any, cast

import numpy as np

from tensorsmith.core import memory
from tensorsmith.core.checks import Array, Shape, movable_array
from tensorsmith.core.copying import copy_of, run_copy
from tensorsmith.core.events import recorded
from tensorsmith.kernels import threads
from tensorsmith.kernels.dense.bits import pack_bits, unpack_bits
from tensorsmith.layout.element_types import BITS, dtype_of, element_type_of
from tensorsmith.layout.layout import Layout, as_layout
from tensorsmith.layout.pack_plan import Pass, plan_passes

_BYTE = np.dtype(np.uint8)
_VALUES_PER_WORK = 16


def _passes(layout: Layout, array: Array, packing: bool) -> list[Pass]:
    strides = tuple(array.strides[axis] for axis in reversed(layout.minor_to_major))
    slot = max(1, layout._bits // 8)
    return plan_passes(layout._bounds(), strides, layout.tiles, array.itemsize, slot, packing)


def _static(given: object) -> tuple[Layout, int, int]:
    """A layout that data can be moved to, with its bytes and its elements, padding included."""
    layout = as_layout(given)
    layout._bounds()
    bits, needed = layout._bits, BITS[layout.element_type]
    if bits < needed or (bits > 8 and bits % 8):
        raise ValueError(
            f"cannot move elements of {needed} bits to slots of {bits}, as in {layout}: "
            "expected enough bits, and whole bytes if over 8"
        )
    return layout, cast(int, layout.nbytes), cast(int, layout.padded_elements)


def _recode(kernel: Any, source: Array, dest: Array, bits: int) -> None:
    """Run a kernel of `bits.py`. The last group may be short on both sides, and is padded."""
    group = 8 // math.gcd(bits, 8)
    steps = (group, group * bits // 8) if kernel is pack_bits else (group * bits // 8, group)
    groups = min(source.size // steps[0], dest.size // steps[1])
    read, written = groups * steps[0], groups * steps[1]
    run, task = kernel[bits, group], threads.split(groups * group // _VALUES_PER_WORK)
    run(task, source[:read], dest[:written], bits, group)
    last = np.empty(steps[1], _BYTE)
    run(threads.ALONE, np.append(source[read:], np.zeros(8, _BYTE))[: steps[0]], last, bits, group)
    dest[written:] = last[: dest.size - written]


@recorded
def pack(x: object, layout: Layout | str) -> Array:
    """Return the bytes of `x` in a layout, as a flat uint8 array. The padding is zeros.

    >>> pack(np.arange(1, 7, dtype=np.uint8).reshape(2, 3), "u8[2,3]{1,0:T(2,2)}")
    array([1, 2, 4, 5, 3, 0, 6, 0], dtype=uint8)
    """
    array, (layout, nbytes, elements) = movable_array(x, "x"), _static(layout)
    if element_type_of(array.dtype) != layout.element_type:
        expected = dtype_of(layout.element_type)
        raise TypeError(f"x has dtype {array.dtype}, but {layout} holds {expected}")
    if array.shape != layout.dims:
        raise ValueError(f"x has shape {array.shape}, but the layout is {layout}")
    if not array.size:
        return memory.allocate((nbytes,), _BYTE)
    memory.require(nbytes, f"an array in layout {layout}")
    passes, itemsize = _passes(layout, array, packing=True), array.itemsize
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
        _recode(pack_bits, array, array := memory.allocate((nbytes,), _BYTE), layout._bits)
    return array


def _bytes_of(buffer: object) -> Array:
    if isinstance(buffer, bytes | bytearray | memoryview):
        buffer = np.frombuffer(buffer, _BYTE)
    array = movable_array(buffer, "buffer")
    if array.dtype != _BYTE:
        raise TypeError(f"buffer is {reprlib.repr(buffer)} of dtype {array.dtype}, expected uint8")
    return array


@recorded
def unpack(buffer: object, layout: Layout | str) -> Array:
    """Return the C-ordered array whose bytes in a layout are `buffer`, flat uint8 or `bytes`.

    >>> unpack(bytes([1, 3, 2, 4]), "u8[2,2]{0,1}").tolist()
    [[1, 2], [3, 4]]
    """
    tiled, (layout, nbytes, elements) = _bytes_of(buffer), _static(layout)
    if tiled.shape != (nbytes,):
        raise ValueError(f"buffer has shape {tiled.shape}, but {layout} takes {nbytes} flat bytes")
    result = memory.allocate(cast(Shape, layout.dims), dtype_of(layout.element_type))
    if not result.size:
        return result
    tiled = tiled if tiled.flags.c_contiguous else copy_of(tiled)
    if layout._bits < 8:
        _recode(unpack_bits, tiled, tiled := memory.allocate((elements,), _BYTE), layout._bits)
    passes = _passes(layout, result, packing=False)
    for number in reversed(range(len(passes))):
        array = memory.allocate((passes[number - 1].elements,), result.dtype) if number else result
        for plan, in_tiled, in_array in passes[number].copies:
            run_copy(plan, array, tiled, in_array, in_tiled)
        tiled = array
    return result
