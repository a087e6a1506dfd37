"""MATLAB's `.mat` files up to version 7, by SciPy in a child. Those of version 7.3 are HDF5."""

import os
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse

from tensorsmith.core.checks import Array
from tensorsmith.readers.isolation import Allowance, Stored
from tensorsmith.readers.kinds import damaged
from tensorsmith.readers.variables import MOST_CELLS, TEXT, Kind, choose_variable, leaves

# What deflate achieves at best.
_MOST_COMPRESSION = 1032


def _fields(structs: Array) -> Iterator[tuple[str, Any]]:
    for number, struct in enumerate(structs.ravel("F"), 1):
        index = f"({number})" if structs.size > 1 else ""
        yield from ((f"{index}.{field}", struct[field]) for field in structs.dtype.names or ())


def _parts_of(value: Any) -> Iterator[tuple[str, Any]] | None:
    # Objects and functions are of subclasses.
    if type(value) is not np.ndarray or not value.dtype.hasobject or value.size > MOST_CELLS:
        return None
    if value.dtype.names:
        return _fields(value)
    return ((f"{{{number}}}", cell) for number, cell in enumerate(value.ravel("F"), 1))


def _kind(value: Any) -> Kind:
    if not isinstance(value, np.ndarray) and not scipy.sparse.issparse(value):
        return None
    return (
        TEXT if value.dtype.kind in "SU" else value.shape if value.dtype.kind in "biufc" else None
    )


def _variables(path: str, **options: Any) -> tuple[dict[str, Any], bool]:
    """A file's variables, and whether SciPy dropped an imaginary part."""
    with warnings.catch_warnings(record=True, action="always") as warned:
        try:
            loaded = scipy.io.loadmat(path, appendmat=False, spmatrix=False, **options)
        except ValueError as error:
            raise ValueError(damaged(error)) from None
    for warning in warned:
        if str(warning.message).startswith("Unreadable variable"):
            raise ValueError(damaged(str(warning.message)))
    top = {name: value for name, value in loaded.items() if not name.startswith("__")}
    is_cut = any(warning.category is np.exceptions.ComplexWarning for warning in warned)
    return leaves(top, _parts_of), is_cut


def _doubles(values: Array) -> Array:
    return values.astype(np.float64) if values.dtype.kind in "iu" else values


def load_matlab(path: str, file_name: str, wanted: str | None, allowance: Allowance) -> Stored:
    allowance.begin_step(min(os.path.getsize(path) * _MOST_COMPRESSION, allowance.nbytes))
    # MATLAB stores whole doubles as narrow integers. This gives each array its class back...
    variables, is_cut = _variables(path, mat_dtype=True)
    name = choose_variable({k: _kind(value) for k, value in variables.items()}, file_name, wanted)
    matrix = variables[name]
    del variables
    if isinstance(matrix, np.ndarray):
        # ...but makes complex ones real, so those take a second reading.
        if is_cut and np.iscomplexobj(stored := _variables(path)[0][name]):
            return np.asarray(stored, np.result_type(matrix.dtype, np.complex64))
        is_version_4 = scipy.io.matlab.matfile_version(path, appendmat=False)[0] == 0
        return _doubles(matrix) if is_version_4 else np.asarray(matrix)
    arrays = {"data": _doubles(matrix.data) if matrix.dtype.itemsize < 8 else matrix.data}
    if matrix.format == "coo":
        return "coo", matrix.shape, arrays | {"coords": matrix.coords}
    return "csc", matrix.shape, arrays | {"indptr": matrix.indptr, "indices": matrix.indices}
