"""From the arguments of ndimage's routines to ours, for calls whose bits we can match."""

import functools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.ndimage import _nd_image

from tensorsmith.accelerator.operation import Declined
from tensorsmith.core.checks import Array, DType
from tensorsmith.core.events import Cost
from tensorsmith.core.lazy_module import LazyModule

if TYPE_CHECKING:
    from tensorsmith import catalog
    from tensorsmith.kernels.runtime.compiling import Form
    from tensorsmith.windows import arrays, grid
else:
    catalog = LazyModule("tensorsmith.catalog")
    arrays = LazyModule("tensorsmith.windows.arrays")
    grid = LazyModule("tensorsmith.windows.grid")

ROUTINES = "scipy.ndimage._nd_image"
# The least pixels that gain, by what SciPy spends on one.
SLOW, PLAIN, QUICK = 8_000, 30_000, 60_000

_FEWEST_LINES = 20
_DTYPES = frozenset(map(np.dtype, ("?", "u1", "i1", "u2", "i2", "i4", "f4", "f8")))
# `numpy.pad`'s names, in the order of SciPy's numbers.
_MODES = "edge", "wrap", "symmetric", "reflect", "constant", "wrap", "constant"
_scipys_correlate1d = getattr(_nd_image.correlate1d, "__wrapped__", _nd_image.correlate1d)


def pixels(x: Any, *_: Any, **__: Any) -> int | None:
    return x.size if isinstance(x, np.ndarray) and x.ndim > 1 else None


def pixels_in_lines(x: Array, _: Any, axis: int, *__: Any) -> int | None:
    """The pixels, or 0 if there are too few lines to fill the lanes of a vector."""
    return (x.size if x.size >= _FEWEST_LINES * x.shape[axis] else 0) if x.ndim > 1 else None


def moves(result: Any, x: Array, *_: Any, **__: Any) -> Cost:
    return Cost([x], result if isinstance(result, np.ndarray) else x)


def _as_stored(dtype: DType) -> DType:
    return np.dtype(np.uint8) if dtype.kind == "b" else dtype


def forms_for(algorithm: str, x: Array, out: Array, **variables: Any) -> Iterator["Form"]:
    number, result = _as_stored(x.dtype), _as_stored(out.dtype)
    return catalog.forms(algorithm, value=number, number=number, result=result, **variables)


def runs(algorithm: str, output_at: int) -> Callable[..., Iterator["Form"]]:
    """The kernels of a routine whose first argument is the input."""
    return lambda *arguments: forms_for(algorithm, arguments[0], arguments[output_at])


def require_images(x: Array, out: Array, casts: bool = True) -> None:
    """`casts` if a result may lie beyond the range of the output's dtype."""
    for array in x, out:
        if array.dtype not in _DTYPES:
            raise Declined(f"dtype {array.dtype}")
        if type(array) is not np.ndarray or not (array.size and array.flags.aligned):
            raise Declined("empty, unaligned or of a subclass")
    if not out.flags.writeable or 0 in (
        s for s, n in zip(out.strides, out.shape, strict=True) if n > 1
    ):
        raise Declined("the output is read-only or overlaps itself")
    if casts and out.dtype.kind != "f" and not _casts_as_we_do():
        raise Declined("this build of SciPy casts to integers in its own way")


def require_apart(x: Array, out: Array, may_be_same: bool = False) -> None:
    """Decline an output that overlaps the input, where SciPy's answer depends on its order."""
    if np.may_share_memory(x, out) and not (may_be_same and arrays.is_same(x, out)):
        raise Declined("the output overlaps an input")


def _correlated(values: Sequence[float], weights: Sequence[float], dtype: str) -> list[Any]:
    out = np.empty(len(values), dtype)
    _scipys_correlate1d(np.array(values), np.array(weights), 0, out, 0, 0.0, 0)
    listed: list[Any] = out.tolist()
    return listed


@functools.cache
def _casts_as_we_do() -> bool:
    """Whether SciPy casts values that are out of range as we do. C leaves that open."""
    values, expected = (
        [-200.5, 70000.5, 3e9, -3e9, math.nan] * 13,
        [-200, 70000, *[-(2**31)] * 3] * 13,
    )
    dtypes = "u1", "i1", "u2", "i2", "i4"
    return all(
        _correlated(values, [1.0], dtype) == np.array(expected).astype(dtype).tolist()
        for dtype in dtypes
    )


@functools.cache
def _fuses() -> bool:
    """Whether SciPy fuses multiply-adds, by a product whose last bit only a fused one keeps."""
    factor = 1 + 2.0**-30
    square = factor * factor
    return bool(_correlated([factor, -square], [factor, 1.0], "f8")[1])


def require_plain_arithmetic() -> None:
    if _fuses():
        raise Declined("this build of SciPy fuses multiply-adds")


def padding_of(mode: int, constant: Any) -> "arrays.Padding":
    if isinstance(constant, str | bytes | complex | np.complexfloating):
        raise Declined("unusual arguments")
    return arrays.Padding(_MODES[mode], float(constant))


def before_of(size: int, origin: Any) -> int:
    before = size // 2 + operator.index(origin)
    if not 0 <= before < size:
        raise Declined("an origin outside of the window")
    return before


def window_of(x: Array, sizes: Sequence[int], origins: Sequence[Any]) -> "grid.Window":
    """The window of a footprint with these sizes and origins."""
    if any(size > 2 * length for size, length in zip(sizes, x.shape, strict=True)):
        raise Declined("a window far larger than the array")
    befores = (before_of(*axis) for axis in zip(sizes, origins, strict=True))
    return grid.Window(tuple(sizes), tuple(befores))
