"""Products with SciPy's one-dimensional sparse arrays, such as a row `a[5]`."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse

from tensorsmith.products.arguments import is_sparse_vector
from tensorsmith.products.sparse_dense import mismatch
from tensorsmith.sparse.convert import convert

# SciPy's other formats hold only matrices.
_VECTOR_FORMATS = None, "csr", "coo", "dense"


def _as_row(vector: Any) -> Any:
    """It shares the vector's arrays, which the product checks."""
    if vector.format == "csr":
        arrays = vector.data, vector.indices, vector.indptr
    else:
        listed = vector.tocoo()
        arrays = listed.data, listed.coords[0], np.array([0, listed.nnz], listed.coords[0].dtype)
    return scipy.sparse.csr_array(arrays, shape=(1, vector.shape[0]))


def _as_vector(matrix: Any, format: str | None) -> Any:
    """A CSR matrix of one row or one column, as a sparse vector."""
    if matrix.shape[0] != 1:
        matrix = convert(matrix.T, "csr")
    arrays = matrix.data, matrix.indices, matrix.indptr
    return scipy.sparse.csr_array(arrays, shape=matrix.shape[1:]).asformat(format or "csr")


def multiply_vectors(
    matmul: Callable[..., Any], a: Any, b: Any, out: Any, format: Any, mask: Any, **options: Any
) -> Any:
    """Multiply as `numpy.matmul` does: a vector is a row or a column, which the result lacks."""
    if format not in _VECTOR_FORMATS:
        raise ValueError(f"format is {format!r}, but a vector can be only 'csr', 'coo' or 'dense'")
    a_shape, b_shape = np.shape(a), np.shape(b)
    if not (a_shape and b_shape) or a_shape[-1] != b_shape[-2:][0]:
        raise mismatch(a_shape, b_shape)
    axes: tuple[int, ...] = ()
    if len(a_shape) == 1:
        a, axes = _as_row(a) if is_sparse_vector(a) else np.asarray(a)[None], (-2,)
    if len(b_shape) == 1:
        b, axes = _as_row(b).T if is_sparse_vector(b) else np.asarray(b)[:, None], (*axes, -1)
    if is_sparse_vector(mask):
        mask = _as_row(mask) if axes == (-2,) else _as_row(mask).T
    dest = np.expand_dims(out, axes) if isinstance(out, np.ndarray) else out
    if len(axes) == 2 and mask is None:
        format = "dense"
    inner_format = "csr" if format == "coo" else format
    product = matmul(a, b, out=dest, format=inner_format, mask=mask, **options)
    if out is not None:
        return out
    if isinstance(product, np.ndarray):
        return product.squeeze(axes)[()]
    return _as_vector(product, format)
