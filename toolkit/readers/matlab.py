"""MATLAB's `.mat` files up to version 7, by SciPy. Those of version 7.3 are HDF5."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse

from tensorsmith.core import memory
from tensorsmith.core.checks import Array
from tensorsmith.readers.kinds import damaged, stem_and_suffix, the_only
from tensorsmith.readers.matlab_guard import CheckedFile
from tensorsmith.readers.source import Source
from tensorsmith.readers.stored_arrays import checked_csr
from tensorsmith.sparse.formats.csr import Csr


def choose_variable(shapes: Mapping[str, tuple[int, ...] | None], file_name: str) -> str:
    """`shapes` has every variable and field of a struct, with None unless it holds numbers."""
    arrays = {name: shape for name, shape in shapes.items() if shape and len(shape) == 2}
    for name in "Problem.A", stem_and_suffix(file_name)[0]:
        if name in arrays:
            return name
    # To MATLAB a scalar and a vector are matrices too.
    matrices = [name for name, shape in arrays.items() if min(shape) > 1]
    return the_only(matrices or list(arrays), "file", shapes)


def _variables(file: CheckedFile) -> dict[str, Any]:
    try:
        # It would warn of repeated names. With `mat_dtype` it would drop imaginary parts.
        with warnings.catch_warnings(action="ignore"):
            loaded = scipy.io.loadmat(file.file, spmatrix=False, mat_dtype=not file.has_complex)
    except (IndexError, ZeroDivisionError, scipy.io.matlab.MatReadError) as error:
        raise ValueError(damaged(error)) from None
    variables: dict[str, Any] = {}
    for name, value in loaded.items():
        if isinstance(value, np.ndarray) and value.dtype.names and value.size == 1:
            variables |= {f"{name}.{field}": value[field].item() for field in value.dtype.names}
        elif not name.startswith("__"):
            variables[name] = value
    return variables


def _shape_of_numbers(value: Any) -> tuple[int, ...] | None:
    is_array = isinstance(value, np.ndarray) or scipy.sparse.issparse(value)
    return value.shape if is_array and value.dtype.kind in "biufc" else None


def read_matlab(source: Source) -> Csr | Array:
    variables = _variables(CheckedFile(source))
    shapes = {name: _shape_of_numbers(value) for name, value in variables.items()}
    matrix = variables[choose_variable(shapes, source.name)]
    if isinstance(matrix, np.ndarray):
        return matrix
    data = matrix.data
    if data.dtype.kind in "iu" and data.itemsize < 8:
        # A sparse matrix holds doubles, which the file may store as narrow integers.
        data = memory.contiguous(data, np.dtype(np.float64))
    return checked_csr("csc", matrix.shape, indptr=matrix.indptr, indices=matrix.indices, data=data)
