"""Whether two stores, or what they wrap, keep their elements in the same place."""

import contextlib
import gc
import math
import os
import posixpath
from collections.abc import Iterator
from typing import Any

import numpy as np

from tensorsmith.core.overlap import overlaps
from tensorsmith.tiling.mapping.stores import is_zarr


def _is_array(value: object) -> bool:
    return isinstance(getattr(value, "shape", None), tuple) and hasattr(value, "dtype")


def _arrays_within(array: object) -> list[Any]:
    """It and the arrays that it wraps, as an xarray or a Dask array wraps a Zarr array."""
    seen, waiting, found = {id(array): array}, [array], []
    while waiting:
        value = waiting.pop()
        if _is_array(value):
            found.append(value)
        elif not isinstance(value, dict | list | tuple) and not _is_of_dask(value):
            continue
        fresh = {id(each): each for each in gc.get_referents(value) if id(each) not in seen}
        seen |= fresh
        waiting += fresh.values()
    return found


def _is_of_dask(value: object) -> bool:
    return str(type(value).__module__).startswith("dask.")


def _in_file(path: Any, name: str) -> Iterator[object]:
    with contextlib.suppress(OSError, TypeError, ValueError):
        status = os.stat(path)
        yield status.st_dev, status.st_ino, name.lstrip("/")


def _homes(array: Any) -> Iterator[object]:
    """Keys that are equal for two handles of one stored array."""
    yield id(array)
    if hasattr(array, "datastore") and hasattr(array, "variable_name"):  # xarray's netCDF
        path, group = (getattr(array.datastore, name, None) for name in ("_filename", "_group"))
        yield from _in_file(path, posixpath.join(group or "", array.variable_name))
    elif hasattr(array, "id") and hasattr(array, "file"):  # h5py
        yield array.id
        yield from _in_file(getattr(array.file, "filename", None), str(array.name))
    elif is_zarr(array):
        store = array.store
        while hasattr(store, "_store"):
            store = store._store
        root = getattr(store, "root", getattr(store, "path", None))
        if isinstance(root, str | os.PathLike):
            yield os.path.realpath(os.path.join(root, array.path))
        else:
            yield posixpath.join(str(store), array.path)


def shares_storage(out: Any, other: object) -> bool:
    """Whether writing to `out` may change `other`."""
    if type(out) is np.ndarray and type(other) is np.ndarray:
        return overlaps(out, other)
    # What is smaller than `out`, such as its coordinates, is not where its elements go.
    size = math.prod(out.shape)
    written = [each for each in _arrays_within(out) if math.prod(each.shape) >= size]
    read = _arrays_within(other)
    homes = {home for each in written for home in _homes(each)}
    if any(home in homes for each in read for home in _homes(each)):
        return True
    in_memory = [
        [each for each in side if isinstance(each, np.ndarray)] for side in (written, read)
    ]
    return any(overlaps(first, second) for first in in_memory[0] for second in in_memory[1])
