"""Running a function over a tensor tile by tile."""

import inspect
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, overload

from tensorsmith.core.checks import Array
from tensorsmith.core.events import UNKNOWN, Cost, Described, recorded
from tensorsmith.tiling.mapping.job import Job
from tensorsmith.tiling.mapping.keywords import Options, with_options
from tensorsmith.tiling.mapping.options import checked_mapping, named_inputs
from tensorsmith.tiling.mapping.stores import Store, is_store
from tensorsmith.tiling.shape import checked_format
from tensorsmith.tiling.tensor import elements_of, format_of

Out = TypeVar("Out")


def _readable(value: object, name: str) -> Array | Store:
    return Store(value, name) if is_store(value) else elements_of(value, name)


def _refuse_inputs_in_x(fn: Callable[..., object], x: object, arguments: int) -> None:
    """Refuse a list of arrays as `x` where `fn`'s signature shows that `others` was meant."""
    if isinstance(x, list | tuple) and len(x) > 1 and callable(fn) and hasattr(x[0], "shape"):
        try:
            inspect.signature(fn).bind(*range(arguments))
        except ValueError:  # it has no signature
            return
        except TypeError:
            raise TypeError(
                f"x is a {type(x).__name__} of {len(x)} arrays, which would be stacked into one: "
                "give the first as x and the rest as others"
            ) from None


def _nbytes(value: object) -> int:
    data = _readable(value, "x")
    return math.prod(data.shape) * data.dtype.itemsize


def _described(value: object) -> object:
    """The recorder would load a store to see what it is."""
    if not is_store(value):
        return value
    store = Store(value, "x")
    return Described(store.dtype, store.shape, "store", _nbytes(value))


def _cost(
    result: Any, fn: object, x: object, *_: object, others: Sequence[object] = (), **__: object
) -> Cost:
    inputs, results = [x, *others], result if isinstance(result, tuple) else [result]
    nbytes = sum(map(_nbytes, [*inputs, *results]))
    return Cost(list(map(_described, inputs)), _described(results[0]), UNKNOWN, nbytes)


@overload
def map_tiles(
    fn: Callable[..., object], x: object, tile_shape: object, *, outputs: int, **options: Any
) -> tuple[Any, ...]: ...
@overload
def map_tiles(
    fn: Callable[..., object], x: Array, tile_shape: object, *, out: None = ..., **options: Any
) -> Array: ...
@overload
def map_tiles(
    fn: Callable[..., object], x: object, tile_shape: object, *, out: None = ..., **options: Any
) -> Any: ...
@overload
def map_tiles(
    fn: Callable[..., object], x: object, tile_shape: object, *, out: Out, **options: Any
) -> Out: ...
@recorded(_cost)
@with_options
def map_tiles(
    fn: Callable[..., object],
    x: object,
    tile_shape: object,
    *,
    out: Any = None,
    progress: bool = False,
    start: int = 0,
    **options: Any,
) -> Any:
    """Run `fn` on each tile of `x` with its halo, and return the results stitched together.

    `x`, `others` and `out` may be stores, such as Zarr arrays and h5py datasets, which are read and
    written a region at a time.

    What `fn` gets: a new C-ordered array, with the axes outside `axes` whole. It stops at the edges
    of `x`, so that `fn` treats them as it would in the whole, unless `boundary` is a mode of
    `numpy.pad` ("constant" takes `fill`). With `pad_tiles`, `result_halo` or `fill`, the default
    is "reflect". The same tile of each of `others` follows, and then, if `with_position`, where it
    is. `batch_size` stacks tiles on a new first axis, and `pad_tiles` fills up tiles and batches.

    What `fn` returns: `scale` times the tile's extent on each tiled axis, with the halo, or with
    only `result_halo` of it. The other axes may change, come or go; `result_axes` says where the
    tiled ones are if their extents do not tell. With `outputs=n` it returns n arrays, and so does
    this. `merge` is "crop", "average", "blend", "gaussian", a window of weights, or "labels" to
    give each object one id over all tiles.

    `workers` threads run `fn`. With `out`, an error names the `start` from which the run can go on.

    >>> import numpy as np
    >>> map_tiles(lambda tile: np.convolve(tile, [1, 1, 1], "same"), np.arange(8), (3,), halo=1)
    array([ 1,  3,  6,  9, 12, 15, 18, 13])
    """
    asked = Options(**options)
    given = named_inputs(x, asked.others)
    _refuse_inputs_in_x(fn, x, len(given) + bool(asked.with_position))
    inputs = {name: _readable(each, name) for name, each in given.items()}
    mapping = checked_mapping(fn, inputs, checked_format(format_of(x), None), tile_shape, asked)
    return mapping.returned(Job(mapping, inputs, out, start).run(x, progress))
