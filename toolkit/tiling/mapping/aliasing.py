"""Whether two stores, or what they wrap, keep their elements in the same place."""

import contextlib
import itertools
import math
import os
import posixpath
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from tensorsmith.core.overlap import overlaps
from tensorsmith.tiling.mapping.stores import is_zarr


def _is_array(value: object) -> bool:
    return isinstance(getattr(value, "shape", None), tuple) and hasattr(value, "dtype")


def _is_hdf5(array: object) -> bool:
    return hasattr(array, "id") and hasattr(array, "file")


def _attributes(value: object) -> list[Any]:
    """The values of an object's attributes, those in slots too."""
    state = object.__getstate__(value)
    parts = state if isinstance(state, tuple) else [state]
    return [each for part in parts if isinstance(part, dict) for each in part.values()]


def _given_to_dask(array: Any) -> Iterator[object]:
    """What a Dask array's graph starts from, without spelling out a task for every chunk."""
    graph = array.__dask_graph__()
    for name, layer in graph.layers.items():
        if hasattr(layer, "indices"):  # one task stands for all
            yield layer.indices, layer.task
        elif not graph.dependencies[name]:
            yield from layer.values()


def _parts(value: Any) -> Iterable[object]:
    if isinstance(value, list | tuple | dict):
        return value.values() if isinstance(value, dict) else value
    if type(value).__module__ == "dask._task_spec":  # a task, or one of its arguments
        return [getattr(value, name, None) for name in ("args", "kwargs", "value")]
    if not _is_array(value) or isinstance(value, np.ndarray) or is_zarr(value) or _is_hdf5(value):
        return ()
    return _given_to_dask(value) if hasattr(type(value), "dask") else _attributes(value)


def _arrays_within(array: object) -> list[Any]:
    """It and the arrays that it wraps, as an xarray or a Dask array wraps a Zarr array."""
    seen, waiting = {id(array): array}, [array]
    while waiting:
        fresh = {id(each): each for each in _parts(waiting.pop()) if id(each) not in seen}
        seen |= fresh
        waiting += fresh.values()
    return list(filter(_is_array, seen.values()))


def _home(path: Any, name: str) -> Iterator[object]:
    """The key of an array in a folder, or else within a file."""
    with contextlib.suppress(OSError, TypeError, ValueError):
        if os.path.isdir(path):
            path, name = os.path.join(path, name.lstrip("/")), ""
        status = os.stat(path)
        yield status.st_dev, status.st_ino, name.lstrip("/")


def _homes(array: Any) -> Iterator[object]:
    """Keys that are equal for two handles of one stored array."""
    yield id(array)
    if hasattr(array, "datastore") and hasattr(array, "variable_name"):  # xarray's netCDF
        path, group = (getattr(array.datastore, name, None) for name in ("_filename", "_group"))
        yield from _home(path, posixpath.join(group or "", array.variable_name))
    elif _is_hdf5(array):
        yield array.id
        path = getattr(array.file, "filename", "")
        yield from _home(path, str(array.name))
        for source in array.virtual_sources() if getattr(array, "is_virtual", False) else ():
            beside = os.path.join(os.path.dirname(path), source.file_name)
            for file in [path] if source.file_name == "." else [beside, source.file_name]:
                yield from _home(file, source.dset_name)
    elif is_zarr(array):
        store = array.store
        while hasattr(store, "_store"):
            store = store._store
        yield from _home(getattr(store, "root", getattr(store, "path", None)), array.path)
        yield posixpath.join(str(store), array.path)


def _named_homes(array: object) -> Iterator[object]:
    """Keys from the paths and names in a wrapper that opens its file for each read."""
    texts = [each for each in _parts(array) if isinstance(each, str | os.PathLike)]
    for path, name in itertools.product(texts, ["", *map(os.fsdecode, texts)]):
        yield from _home(path, name)


def shares_storage(out: Any, other: object) -> bool:
    """Whether writing to `out` may change `other`."""
    if type(out) is np.ndarray and type(other) is np.ndarray:
        return overlaps(out, other)
    # What is smaller than `out`, such as its coordinates, is not where its elements go.
    size = math.prod(out.shape)
    written = [each for each in _arrays_within(out) if math.prod(each.shape) >= size]
    read = _arrays_within(other)
    homes = {home for each in written for home in _homes(each)}
    if any(home in homes for each in read for home in (*_homes(each), *_named_homes(each))):
        return True
    in_memory = [
        [each for each in side if isinstance(each, np.ndarray)] for side in (written, read)
    ]
    return any(overlaps(first, second) for first in in_memory[0] for second in in_memory[1])
