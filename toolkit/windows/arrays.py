"""Arrays as the window kernels take them."""

import contextlib
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tensorsmith.copying.engine import copy_of, writing
from tensorsmith.core import memory
from tensorsmith.core.checks import Array, DType, UnsuitableError
from tensorsmith.core.overlap import overlaps
from tensorsmith.kernels.runtime import threads
from tensorsmith.tiling.boundary import COPYING

FLOAT64 = np.dtype(np.float64)
_MODEST_BYTES = 64 << 20


class Padding(NamedTuple):
    """A mode of `numpy.pad` that copies, or "constant"."""

    mode: str
    constant: float = 0.0

    def margins(self, length: int, size: int, before: int) -> Array:
        """The index that each position before and after an axis copies, or -1."""
        at = np.arange(-before, size - 1 - before)
        at[before:] += length
        return np.full_like(at, -1) if self.mode == "constant" else COPYING[self.mode](at, length)

    def sources(self, length: int, size: int, before: int) -> Array:
        """The same for the whole padded axis."""
        margins = self.margins(length, size, before)
        return np.concatenate([margins[:before], np.arange(length), margins[before:]])


def as_numbers(x: Array) -> Array:
    """An array in C order, with bool as bytes."""
    x = x if x.flags.c_contiguous else copy_of(x)
    return x.view(np.uint8) if x.dtype == bool else x


def as_mask(x: Array) -> Array:
    """Bytes that are 0 or 1."""
    is_clean = x.dtype == bool and x.flags.c_contiguous and x.view(np.uint8).max() <= 1
    return as_numbers(x if is_clean else as_numbers(x) != 0)


def is_same(x: Array, out: Array) -> bool:
    return x.ctypes.data == out.ctypes.data and x.strides == out.strides


@contextlib.contextmanager
def filling(out: Array, x: Array, may_be_same: bool = False) -> Iterator[Array]:
    """What a kernel writes in place of `out`, when it reads `x`."""
    is_safe = (may_be_same and is_same(x, out)) or not overlaps(x, out)
    with writing(out, *([] if is_safe else [x]), contiguous=True) as target:
        yield as_numbers(target)


def around_axis(shape: tuple[int, ...], axis: int) -> tuple[int, int]:
    """The axis's length, and the items in each of its positions."""
    return shape[axis], math.prod(shape[axis + 1 :])


def is_modest(nbytes: int, image: Array) -> bool:
    """Whether a workspace is small beside an image, or small as it is."""
    return nbytes <= max(_MODEST_BYTES, image.nbytes // 2)


@contextlib.contextmanager
def team_with_rooms(
    image: Array, work: int, parts: int, size: int, dtype: DType = FLOAT64
) -> Iterator[tuple[int, Array]]:
    """The task for work that comes in so many parts, and a workspace of `size` for each thread."""
    team = min(threads.team_size(work), parts)
    while team and not is_modest(team * size * dtype.itemsize, image):
        team -= 1
    if not team:
        raise UnsuitableError("its lines are too long for their number, or its window too large")
    task = threads.job(team, min(threads.chunk_count(team, work), parts))
    with memory.scratch(team * size, dtype) as rooms:
        yield task, rooms
