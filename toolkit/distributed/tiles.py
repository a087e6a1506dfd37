"""`map_tiles` for a Dask array."""

import math
import reprlib
from collections.abc import Callable
from typing import Any

import dask.array
import numpy as np

from tensorsmith.distributed.tile_graph import Graph, blocks_for, chunks_of
from tensorsmith.distributed.tile_tasks import Tasks
from tensorsmith.tiling.boundary import STATISTICS
from tensorsmith.tiling.mapping.axes import Form
from tensorsmith.tiling.mapping.keywords import Options, with_options
from tensorsmith.tiling.mapping.options import Mapping, checked_mapping, named_inputs, one_for_each
from tensorsmith.tiling.mapping.reading import Reader
from tensorsmith.tiling.mapping.results import Results
from tensorsmith.tiling.mapping.running import Runner
from tensorsmith.tiling.mapping.sources import Whole
from tensorsmith.tiling.tensor import refuse_path


def _check_lazy(name: str, array: Any) -> None:
    refuse_path(array, name)
    if not isinstance(array, dask.array.Array):
        raise TypeError(f"{name} is {reprlib.repr(array)}, expected a Dask array")
    if any(map(math.isnan, array.shape)):
        raise ValueError(f"{name} has shape {array.shape}: call its compute_chunk_sizes() first")
    if array.dtype.hasobject:
        raise TypeError(f"{name} has dtype {array.dtype}, expected no Python objects")


def _probed(mapping: Mapping) -> list[Form]:
    """The results' forms, from a call on a first tile of ones."""
    probe, readers = mapping._replace(boundary="edge", workers=1), []
    for given in mapping.inputs:
        shape = *mapping.grid.lengths, *given.form.untiled
        ones = np.broadcast_to(np.ones((), given.form.dtype), shape)
        readers.append(Reader(probe, given, Whole(ones)))
    with np.errstate(all="ignore"):
        results = Results(probe)
        list(Runner(probe, readers, results).run([(0,) * len(mapping.grid.axes)]))
    return results.forms


def _forms(mapping: Mapping, dtype: object) -> list[Form]:
    dtypes = one_for_each(dtype, "dtype", mapping.returns)
    is_unknown = any(each is None for each in dtypes) or any(
        output.tiled is not None for output in mapping.outputs
    )
    has_tiles = all(mapping.grid.counts)
    forms = (
        _probed(mapping)
        if is_unknown and has_tiles
        else list(map(mapping.stand_in, mapping.outputs))
    )
    return [
        form if each is None else form._replace(dtype=np.dtype(each))
        for form, each in zip(forms, dtypes, strict=True)
    ]


def _lazy_results(mapping: Mapping, arrays: list[Any], forms: list[Form]) -> list[Any]:
    grid, pairs = mapping.grid, list(zip(mapping.outputs, forms, strict=True))
    if not all(grid.counts):
        return [
            dask.array.from_array(np.empty(f.shape(each.lengths), f.dtype)) for each, f in pairs
        ]
    given = [arrays[0].chunks[axis] for axis in grid.tiled]
    blocks = run = list(map(blocks_for, grid.axes, given))
    if mapping.boundary in STATISTICS:
        # The padding of such an axis is worked out from all of it.
        run = [
            [range(axis.tiles)] if axis.halo or axis.is_padded else own
            for axis, own in zip(grid.axes, blocks, strict=True)
        ]
    arrays = [
        array.rechunk(each.form.arranged(given, [(extent,) for extent in each.form.untiled]))
        for array, each in zip(arrays, mapping.inputs, strict=True)
    ]
    results = Graph(Tasks(mapping, forms), arrays, run).results()
    return [
        result.rechunk(chunks_of(output.axes, blocks, form))
        for result, (output, form) in zip(results, pairs, strict=True)
    ]


@with_options
def map_tiles(
    fn: Callable[..., object], x: Any, tile_shape: object, *, dtype: object = None, **options: Any
) -> Any:
    """Return what `tensorsmith.map_tiles` gives for `x`, as a lazy Dask array for each output.

    To learn a result's dtype and untiled axes, `fn` is called now on one tile of ones. Give `dtype`
    to avoid that, if those axes are as in `x`.

    >>> x = dask.array.arange(8, chunks=1)
    >>> map_tiles(lambda tile: np.convolve(tile, [1, 1, 1], "same"), x, 3, halo=1).compute()
    array([ 1,  3,  6,  9, 12, 15, 18, 13])
    """
    asked = Options(**options)
    arrays = named_inputs(x, asked.others)
    for name, array in arrays.items():
        _check_lazy(name, array)
    mapping = checked_mapping(fn, arrays, None, tile_shape, asked)
    return mapping.returned(_lazy_results(mapping, list(arrays.values()), _forms(mapping, dtype)))
