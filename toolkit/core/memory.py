"""Refusing what would not fit in memory, before it is allocated.

Linux grants almost any allocation and kills the process when the pages are touched, so waiting
for a MemoryError is not enough.
"""

import collections
import contextlib
import math
from collections.abc import Iterator

import numpy as np

from tensorsmith.core.checks import MAX_SIZE, Array, DType, TooLargeError
from tensorsmith.core.text import format_bytes
from tensorsmith.kernels.runtime import cgroups, launcher, ulimits
from tensorsmith.kernels.runtime.interrupts import import_late
from tensorsmith.kernels.runtime.target import CACHE_LINE

# Asking the system costs about 0.1 ms, which would show beside smaller jobs.
ALWAYS_FITS = 1 << 26
FEW_ITEMS = ALWAYS_FITS // 16
_KEPT_BYTES, _HUGE_PAGE = 1 << 25, 1 << 21
_NO_ROOM = np.empty(0, np.uint8)
_kept: collections.deque[Array] = collections.deque(maxlen=1)


def available_bytes() -> int:
    """The memory that can be taken without swapping, within the limits on this process."""
    available = import_late("psutil").virtual_memory().available
    return int(min(available, cgroups.free_memory(), ulimits.free_memory()))


def require(nbytes: int, purpose: str) -> None:
    """Raise unless `nbytes` more would fit."""
    if nbytes > ALWAYS_FITS and nbytes > (free := available_bytes()):
        raise TooLargeError(
            f"{purpose} needs {format_bytes(nbytes)} of memory, but {format_bytes(free)} is free"
        )


def require_array(shape: tuple[int, ...], dtype: DType) -> None:
    """Raise unless a new array would fit."""
    purpose = f"an array of shape {shape} and dtype {dtype}"
    # NumPy refuses such a shape even if another of its extents is zero.
    if math.prod(filter(None, shape)) * dtype.itemsize > MAX_SIZE:
        raise TooLargeError(f"{purpose} is too large for any amount of memory")
    require(math.prod(shape) * dtype.itemsize, purpose)


def allocate(shape: tuple[int, ...], dtype: DType, *, zeroed: bool = False) -> Array:
    """A new C-ordered array, if it fits."""
    if math.prod(shape) * dtype.itemsize > ALWAYS_FITS:
        require_array(shape, dtype)
    return np.zeros(shape, dtype) if zeroed else np.empty(shape, dtype)


def take_huge_pages(unset: Array) -> None:
    """Touch each huge page of a flat array from this thread, before another thread does.

    Linux keeps a freed page for the core that frees it. Another core is given one that was long
    unused, which a virtual machine may have to fetch from its host, at ten times the cost.
    """
    if unset.nbytes >= _HUGE_PAGE // 2:
        unset[:: _HUGE_PAGE // unset.itemsize] = unset[-1] = 0


@contextlib.contextmanager
def scratch(size: int, dtype: DType) -> Iterator[Array]:
    """Room for `size` items from the start of a cache line. NumPy's own start 16 bytes into one.

    One buffer is kept for the next call. Freed beside a result of its size, it would make the C
    library hand both back to the system, and mapping them again takes longer than most kernels.
    """
    nbytes = size * dtype.itemsize
    try:
        room = _kept.pop()
    except IndexError:
        room = _NO_ROOM
    if room.size < nbytes:
        del room
        room = allocate((nbytes + CACHE_LINE,), _NO_ROOM.dtype)
        room = room[-room.ctypes.data % CACHE_LINE :]
    yield room[:nbytes].view(dtype)
    # A recorded launch goes on using its room.
    if nbytes <= _KEPT_BYTES and not launcher.recorders:
        _kept.append(room)


def contiguous(array: Array, dtype: DType) -> Array:
    """`array` in C order and in `dtype`, copied only if it must be and the copy fits."""
    if array.size > FEW_ITEMS and not (array.dtype == dtype and array.flags.c_contiguous):
        require(array.size * dtype.itemsize, f"a {dtype} copy of an array of shape {array.shape}")
    return np.ascontiguousarray(array, dtype)
