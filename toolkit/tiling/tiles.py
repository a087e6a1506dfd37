"""A tensor cut into tiles, and putting it together again."""

import math
import reprlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from tensorsmith.copying.engine import copy_into, copy_of, overwrite, writing
from tensorsmith.core import memory
from tensorsmith.core.caching import remembered
from tensorsmith.core.checks import Array, Shape
from tensorsmith.core.events import Cost, Described, recorded
from tensorsmith.core.indexing import ravel, view_of
from tensorsmith.tiling.copies import copy_run
from tensorsmith.tiling.cuts import Cuts
from tensorsmith.tiling.plan import PerTile, TilePlan, plan_tiles
from tensorsmith.tiling.shape import TensorShape, agreed_format
from tensorsmith.tiling.tensor import (
    Tensor,
    checked_name,
    elements_of,
    format_of,
    result_like,
    stored_in,
    viewing,
    writable_elements,
)
from tensorsmith.tiling.tile_store import TileStore

Dest = TypeVar("Dest")


class Tiles(TilePlan):
    """The tiles of a tensor in row-major order, by number or by place in the grid.

    Each is of the tensor's kind, and is made when it is asked for.
    """

    def __init__(
        self, source: Any, store: TileStore, labels: TensorShape, name: str | None
    ) -> None:
        """`labels` has the tiles' data format and alignment."""
        self._source, self._store, self._cuts, self._labels = source, store, store.cuts, labels
        self._prefix = "" if name is None else f"{checked_name(name)}:"
        # The tiles' own memory, unless they are views.
        self._copies: Array | None = None

    @property
    def _whole(self) -> Array:
        return elements_of(self._source, "x")

    def _described(self) -> Described:
        whole = self._whole
        nbytes = (whole if self._copies is None else self._copies).nbytes
        return Described(whole.dtype, whole.shape, f"{len(self)} tiles", nbytes)

    def _label(self, place: Shape, dims: Shape) -> tuple[str, TensorShape]:
        number, labels = ravel(place, self.grid), self._labels
        shape = TensorShape(dims, data_format=labels.data_format, alignment=labels.alignment)
        return f"{self._prefix}{self._source.name}/tile:{number}", shape

    def _tile_at(self, place: Shape) -> Any:
        is_tensor = isinstance(self._source, Tensor)
        if self._copies is None:
            view = view_of(self._whole, map(Cuts.slice, self._cuts, place))
            if view.shape == self._source.shape:
                return self._source
            return viewing(view, *self._label(place, view.shape)) if is_tensor else view
        offset, stored, _ = self._store.find(place)
        storage = self._copies[offset : offset + math.prod(stored)]
        if not is_tensor:
            return storage.reshape(stored)
        return stored_in(storage, *self._label(place, tuple(map(Cuts.extent, self._cuts, place))))

    def __sizeof__(self) -> int:
        """It includes the source, which the tiles keep alive, and any copies."""
        source = self._source
        size = source.__sizeof__() if isinstance(source, Tensor) else source.nbytes
        copies = 0 if self._copies is None else self._copies.nbytes
        return object.__sizeof__(self) + int(size) + copies

    def __iter__(self) -> Iterator[Any]:
        return iter(PerTile(self.grid, self._tile_at))

    def __getitem__(self, key: Any) -> Any:
        return PerTile(self.grid, self._tile_at)[key]

    def __setitem__(self, key: int | Shape, value: object) -> None:
        """Assign to a tile's elements, as `tiles[key][...] = value` does."""
        if isinstance(key, slice):
            raise TypeError(f"the key is {key}, expected one tile's number or place")
        self[key][...] = value

    @recorded(lambda result, self, **_: Cost([self._described()], result))
    def untile(self, *, out: Any = None) -> Any:
        """Return a new tensor made of the tiles as they are now. In an overlap the later wins.

        Elements that a stride skips are in no tile, and come from the source.
        """
        whole = self._whole
        result, dest = result_like(
            self._source, whole.shape, whole.dtype, out, data_format=format_of(self._source)
        )
        if out is None:
            self._assemble(dest)
        else:
            with writing(dest, *([] if self._copies is None else [self._copies])) as buffer:
                self._assemble(buffer)
        return result

    def _assemble(self, dest: Array) -> None:
        if self._copies is None or any([cuts.halo < 0 for cuts in self._cuts]):
            overwrite(dest, self._whole)
        if self._copies is not None:
            self._store.write_back(dest, self._copies)

    def _in_a_row(self) -> Array:
        """The elements of tile after tile without padding, as an array of any shape."""
        packed = TileStore(self._cuts, 0) if self._labels.alignment else self._store
        if self._copies is not None and packed.size == self._store.size:
            return self._copies
        if self._copies is not None:
            return _joined([elements_of(tile, "a tile") for tile in self], self._copies.dtype)
        flat = memory.allocate((packed.size,), self._whole.dtype)
        packed.fill(flat, self._whole)
        return flat


class StorageRuns(Tiles):
    """Copies of equal runs of a tensor's flat storage, each of shape `(1, length)`."""

    @property
    def origins(self) -> Sequence[Shape]:
        """Each run's offset in the storage."""
        runs = self._cuts[1]
        return TilePlan((runs.length,), (runs.limit,), [runs.window]).origins

    def _label(self, place: Shape, dims: Shape) -> tuple[str, TensorShape]:
        # A run is storage already, so an alignment may label it but never pad it.
        alignment = self._source.alignment
        fits = alignment and dims[1] % alignment == 0
        shape = TensorShape(dims, data_format="NC", alignment=alignment if fits else 0)
        return super()._label(place, dims)[0], shape

    def _assemble(self, dest: Array) -> None:
        overwrite(dest, self._in_a_row())

    def _in_a_row(self) -> Array:
        assert self._copies is not None
        shape = self._source.tensor_shape if isinstance(self._source, Tensor) else self._whole.shape
        return np.asarray(stored_in(self._copies, "", _as_tensor_shape(shape)))


def _as_tensor_shape(shape: object) -> TensorShape:
    return shape if isinstance(shape, TensorShape) else TensorShape(shape)


def _source_of(x: object) -> Any:
    array = elements_of(x, "x")
    return x if isinstance(x, Tensor) else array


@remembered
def _layout(
    shape: Shape, own_format: str | None, alignment: int | None, tile_shape: object, *options: Any
) -> tuple[TileStore, TensorShape]:
    """The tiles' places and labels. A plain array has no alignment, and nor have its tiles."""
    field, stride, padding, data_format, axes = options
    letters = agreed_format(len(shape), data_format, own_format, format_of(tile_shape))
    plan = plan_tiles(
        shape,
        tile_shape,
        field=field,
        stride=stride,
        padding=padding,
        data_format=letters,
        axes=axes,
    )
    if alignment is not None and isinstance(tile_shape, TensorShape):
        alignment = tile_shape.alignment
    labels = TensorShape(shape, data_format=letters or own_format, alignment=alignment or 0)
    return TileStore(plan._cuts, labels.alignment), labels


def _cost_of_cutting(tiles: Tiles, x: object, *_: object, **__: object) -> Cost:
    return Cost([x], tiles._described(), nbytes=0 if tiles._copies is None else None)


@recorded(_cost_of_cutting)
def to_tiles(
    x: object,
    tile_shape: object,
    *,
    field: object = None,
    stride: object = 1,
    padding: object = "valid",
    data_format: str | None = None,
    axes: object = None,
    copy: bool = False,
    name: str | None = None,
) -> Tiles:
    """Cut `x` into tiles of at most `tile_shape`, which are views unless `copy` is true.

    With a `field`, tiles overlap on the spatial axes (those of `data_format`, or `axes`) so that
    sliding a window over each tile and its `pads` gives the same as sliding it over `x`.

    >>> tiles = to_tiles(np.arange(35).reshape(5, 7), (2, 3))
    >>> tiles.grid, tiles.origins[2], tiles[2].tolist()
    ((3, 3), (0, 6), [[6], [13]])
    """
    source = _source_of(x)
    alignment = source.alignment if isinstance(source, Tensor) else None
    options = field, stride, padding, data_format, axes
    store, labels = _layout(source.shape, format_of(x), alignment, tile_shape, *options)
    tiles = Tiles(source, store, labels, name)
    if copy:
        tiles._copies = memory.allocate((store.size,), source.dtype, zeroed=labels.alignment > 1)
        store.fill(tiles._copies, tiles._whole)
    return tiles


@recorded(_cost_of_cutting)
def to_tiles_per_batch(x: object, tile_shape: object, *, name: str | None = None) -> Tiles:
    """Copy the flat storage of `x`, padding included, in runs the size of a stored `tile_shape`.

    >>> [tile.tolist() for tile in to_tiles_per_batch(np.arange(6).reshape(2, 3), (1, 4))]
    [[[0, 1, 2, 3]], [[4, 5]]]
    """
    source = _source_of(x)
    if not isinstance(tile_shape, TensorShape):
        tile_shape = TensorShape(tile_shape, alignment=getattr(source, "alignment", 0))
    if 0 in tile_shape.dims:
        axis = tile_shape.dims.index(0)
        raise ValueError(f"axis {axis} of tile_shape {tile_shape.dims} is 0, expected at least 1")
    copies = copy_of(source.storage if isinstance(source, Tensor) else source).reshape(-1)
    no_window = None, 1, "valid", None, None
    layout = _layout((1, copies.size), None, None, (1, tile_shape.storage_size), *no_window)
    tiles = StorageRuns(source, *layout, name)
    tiles._copies = copies
    return tiles


def _joined(arrays: list[Array], dtype: Any) -> Array:
    flat, at = memory.allocate((sum(array.size for array in arrays),), dtype), 0
    for number, array in enumerate(arrays):
        if array.dtype != dtype:
            raise TypeError(f"tile {number} has dtype {array.dtype}, but out has dtype {dtype}")
        copy_into(flat[at : at + array.size].reshape(array.shape), array)
        at += array.size
    return flat


def _cost_of_flattening(result: object, tiles: object, out: object) -> Cost:
    if isinstance(tiles, Tiles):
        source = tiles._described()
        return Cost([source], result, nbytes=2 * source.nbytes)
    return Cost([], result, nbytes=2 * elements_of(out, "out").nbytes)


@recorded(_cost_of_flattening)
def flatten_tiles(tiles: Iterable[Any], out: Dest) -> Dest:
    """Write the elements of tile after tile to the start of `out`, and return `out`.

    Padding is skipped on both sides. This undoes `to_tiles_per_batch`, but not `to_tiles`.

    >>> flatten_tiles(to_tiles(np.arange(8).reshape(2, 4), (2, 2)), np.zeros(9, int))
    array([0, 1, 4, 5, 2, 3, 6, 7, 0])
    """
    dest = writable_elements(out, "out")
    if isinstance(tiles, Tiles):
        source = tiles._in_a_row()
    elif isinstance(tiles, Iterable):
        source = _joined([elements_of(tile, "a tile") for tile in tiles], dest.dtype)
    else:
        raise TypeError(f"tiles is {reprlib.repr(tiles)}, expected tiles or a sequence of tensors")
    if source.dtype != dest.dtype:
        raise TypeError(f"the tiles have dtype {source.dtype}, but out has dtype {dest.dtype}")
    if source.size > dest.size:
        raise ValueError(f"the tiles hold {source.size} elements, but out has shape {dest.shape}")
    copy_run(dest, source, 0, 0, source.size)
    return out
