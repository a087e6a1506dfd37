"""Arrays that are not in memory, such as Zarr's and HDF5's, known only by their attributes."""

from concurrent.futures import Executor
from typing import Any, NamedTuple

import numpy as np

from tensorsmith.core import memory
from tensorsmith.core.checks import Array, DType, Shape, is_integer, movable_array
from tensorsmith.tiling.boxes import Box
from tensorsmith.tiling.mapping.axes import Form
from tensorsmith.tiling.tensor import Tensor


def is_sliceable(value: Any) -> bool:
    """Whether something that NumPy cannot view has a shape, a dtype and slicing."""
    kind = type(value)
    if issubclass(kind, np.ndarray | np.generic | Tensor) or not hasattr(kind, "__getitem__"):
        return False
    if hasattr(kind, "__dlpack__") or hasattr(kind, "__array_interface__"):
        return False
    try:
        return all(map(is_integer, value.shape)) and np.dtype(value.dtype).subdtype is None
    except (AttributeError, TypeError):
        return False


def is_store(value: object) -> bool:
    # An xarray has no public way to say that it is loaded.
    return is_sliceable(value) and getattr(value, "_in_memory", False) is not True


def is_zarr(value: object) -> bool:
    return hasattr(value, "store") and isinstance(getattr(value, "path", None), str)


def _stated_chunks(array: Any, for_writing: bool) -> Any:
    """What is decoded or encoded at once. On an axis it is one extent, or that of every chunk."""
    try:
        shards = getattr(array, "shards", None) if for_writing else None
        chunks = getattr(array, "chunks", None) if shards is None else shards
    except NotImplementedError:  # Zarr's rectilinear grid has no one extent
        return array.write_chunk_sizes if for_writing else array.read_chunk_sizes
    if chunks is None and hasattr(array, "dims") and hasattr(array, "encoding"):
        preferred = array.encoding.get("preferred_chunks", {})
        chunks = [preferred.get(name, 1) for name in array.dims] if preferred else None
    return chunks


def _largest_chunk(chunks: Any, rank: int) -> Shape | None:
    if not isinstance(chunks, list | tuple) or len(chunks) != rank:
        return None
    extents = [max(each, default=1) if isinstance(each, tuple) else each for each in chunks]
    return tuple(max(1, int(each)) for each in extents) if all(map(is_integer, extents)) else None


class Background(NamedTuple):
    """Threads that read or write up to `depth` regions of a store while the caller goes on."""

    pool: Executor
    depth: int


class Store:
    """Reads and writes boxes of the tiled axes."""

    def __init__(self, array: Any, name: str, for_writing: bool = False) -> None:
        self.array, self._name = array, name
        self.shape: Shape = tuple(map(int, array.shape))
        self.dtype: DType = np.dtype(array.dtype)
        stated = _stated_chunks(array, for_writing)
        self.chunks = _largest_chunk(stated, len(self.shape))
        # Only Zarr is known to gain by several threads. Some others, such as netCDF, would crash.
        self.is_thread_safe = is_zarr(array) and self.chunks is not None
        # On an uneven grid we could not keep two writes out of one chunk.
        if for_writing and self.is_thread_safe and not all(map(is_integer, stated)):
            self.is_thread_safe = False
        self._dtype_read: DType | None = None
        if self.dtype.hasobject:
            raise TypeError(
                f"{name} is a {type(array).__name__} of dtype {self.dtype}, "
                "expected items of a fixed size that hold no Python objects"
            )
        if for_writing:
            self._check_writable()

    def _check_writable(self) -> None:
        array, kind = self.array, type(self.array).__name__
        is_lazy = getattr(array, "_in_memory", True) is False or hasattr(array, "dask")
        if is_lazy or not hasattr(array, "__setitem__"):
            kind = f"lazy {kind}" if is_lazy else kind
            raise TypeError(
                f"{self._name} is a {kind}, which cannot be written to a region "
                "at a time: give a NumPy array, a Zarr array or an HDF5 dataset"
            )
        if getattr(array, "read_only", False) is True:
            raise ValueError(f"{self._name} is read-only")

    def _key(self, form: Form, box: Box) -> tuple[slice, ...]:
        return form.arranged(box, [slice(0, extent) for extent in form.untiled])

    def read(self, form: Form, box: Box) -> Array:
        """The box with its tiled axes first."""
        key = self._key(form, box)
        shape = tuple([span.stop - span.start for span in key])
        memory.require_array(shape, self.dtype)
        region = self.array[key]
        # netCDF masks every region, whether or not anything is missing from it.
        if isinstance(region, np.ma.MaskedArray) and not np.ma.is_masked(region):
            region = region.data
        values = movable_array(region, f"a region of {self._name}")
        if values.shape != shape:
            raise ValueError(f"{self._name} gave shape {values.shape} for a region of {shape}")
        # A store that unpacks its values may give another dtype than it names.
        self._dtype_read = values.dtype if self._dtype_read is None else self._dtype_read
        if values.dtype != self._dtype_read:
            raise TypeError(
                f"{self._name} gave dtype {values.dtype}, but {self._dtype_read} before"
            )
        return form.tiled_first(values)

    def write(self, form: Form, box: Box, values: Array) -> None:
        """`values` has its axes in the store's own order."""
        self.array[self._key(form, box)] = values
