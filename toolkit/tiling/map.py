"""Running a function over a tensor tile by tile."""

import inspect
import math
from collections.abc import Callable, Sequence
from typing import Any

from tensorsmith.core.checks import Array
from tensorsmith.core.events import UNKNOWN, Cost, Described, recorded
from tensorsmith.tiling.mapping.job import Job
from tensorsmith.tiling.mapping.options import checked_mapping, named_inputs
from tensorsmith.tiling.mapping.stores import Store, is_store
from tensorsmith.tiling.shape import checked_format
from tensorsmith.tiling.tensor import elements_of, format_of


def _readable(value: object, name: str) -> Array | Store:
    return Store(value, name) if is_store(value) else elements_of(value, name)


def _refuse_inputs_in_x(fn: Callable[..., object], x: object, arguments: int) -> None:
    """A sequence of arrays is one array, as it is to NumPy, which `fn` may show was not meant."""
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


@recorded(_cost)
def map_tiles(
    fn: Callable[..., object],
    x: object,
    tile_shape: object,
    *,
    halo: object = 0,
    boundary: str = "reflect",
    merge: object = "crop",
    axes: object = None,
    batch_size: int | None = None,
    pad_tiles: bool = False,
    scale: object = 1,
    out: Any = None,
    progress: bool = False,
    fill: object = 0,
    others: Sequence[object] = (),
    outputs: int | None = None,
    result_halo: object = None,
    result_axes: object = None,
    with_position: bool = False,
    workers: int = 1,
    start: int = 0,
) -> Any:
    """Run `fn` on each tile of `x` with its halo, and return the results stitched together.

    `x`, `others` and `out` may be stores, such as Zarr arrays and h5py datasets, which are read and
    written a region at a time.

    What `fn` gets: a new C-ordered array, with the axes outside `axes` whole. Past the edges it is
    padded by `boundary`, a mode of `numpy.pad` ("constant" takes `fill`), or not at all with
    "none". The same tile of each of `others` follows, and then, if `with_position`, where it is.
    `batch_size` stacks tiles on a new first axis, and `pad_tiles` makes every tile and batch full.

    What `fn` returns: `scale` times the tile's extent on each tiled axis, with the halo, or with
    only `result_halo` of it. The other axes may change, come or go; `result_axes` says where the
    tiled ones are if their extents do not tell. With `outputs=n` it returns n arrays, and so does
    this. `merge` is "crop", "average", "blend", "gaussian" or a window of weights.

    `workers` threads run `fn`. With `out`, an error names the `start` from which the run can go on.

    >>> import numpy as np
    >>> map_tiles(lambda tile: np.convolve(tile, [1, 1, 1], "same"), np.arange(7), (3,), halo=1)
    array([ 2,  3,  6,  9, 12, 15, 16])
    """
    given = named_inputs(x, others)
    _refuse_inputs_in_x(fn, x, len(given) + bool(with_position))
    inputs = {name: _readable(each, name) for name, each in given.items()}
    mapping = checked_mapping(
        fn,
        inputs,
        checked_format(format_of(x), None),
        tile_shape,
        halo=halo,
        boundary=boundary,
        fill=fill,
        merge=merge,
        axes=axes,
        batch_size=batch_size,
        pad_tiles=pad_tiles,
        scale=scale,
        outputs=outputs,
        result_halo=result_halo,
        result_axes=result_axes,
        with_position=with_position,
        workers=workers,
    )
    return mapping.returned(Job(mapping, inputs, out, start).run(x, progress))
