"""`to_sparse` and `convert`."""

from typing import Any, Literal, overload

from scipy.sparse import coo_array, csc_array, csr_array

from tensorsmith.core.checks import Array, dense_array, value_dtype
from tensorsmith.core.events import Cost, listeners, outermost, record, recorded
from tensorsmith.sparse.formats.csr import Storage
from tensorsmith.sparse.formats.registry import Format, find_format, storage_of
from tensorsmith.sparse.threshold import check_threshold, keep_above


def dense_matrix(value: object, name: str) -> Array:
    """`value` as a dense matrix of a supported dtype."""
    if storage_of(value) is not None:
        raise TypeError(f"{name} is a {type(value).__name__}, expected a dense matrix: use convert")
    array = dense_array(value, name)
    value_dtype(array.dtype)
    if array.ndim != 2:
        raise ValueError(f"{name} has shape {array.shape}, expected two dimensions")
    return array


def in_format(source: Storage, target: type[Storage]) -> Storage:
    return source if type(source) is target else target.convert(source)


@recorded(lambda result, dense, *_, **__: Cost([dense], result))
def to_sparse(dense: Any, format: Format = "csr", *, threshold: float = 0.0) -> Any:
    """Return a dense matrix in a sparse format, without the cells where `abs(v) <= threshold`.

    NaN is always kept, and float16 is widened to float32.

    >>> to_sparse([[0.0, 2.0], [0.25, 0.0]], threshold=0.5).toarray().tolist()
    [[0.0, 2.0], [0.0, 0.0]]
    """
    target = find_format(format)
    check_threshold(threshold)
    return in_format(keep_above(dense_matrix(dense, "dense"), threshold), target).export()


@overload
def convert(a: Any, format: Literal["dense"]) -> Array: ...
@overload
def convert(a: Any, format: Literal["csr"]) -> csr_array: ...
@overload
def convert(a: Any, format: Literal["csc"]) -> csc_array: ...
@overload
def convert(a: Any, format: Literal["coo"]) -> coo_array: ...
@overload
def convert(a: Any, format: Format | Literal["dense"]) -> Any: ...
def convert(a: Any, format: Format | Literal["dense"]) -> Any:
    """Return a sparse or dense matrix in one of `formats()`, or as an ndarray for "dense".

    Stored zeros stay stored. A matrix already in that format is checked, and shares its arrays
    with the result.

    >>> convert(to_sparse([[0, 2], [3, 0]]), "csc").indices.tolist()
    [1, 0]
    """
    if listeners and outermost():
        return record("convert", lambda result, *_: Cost([a], result), convert, a, format)
    to_dense = isinstance(format, str) and format == "dense"
    target = None if to_dense else find_format(format, "dense")
    source = storage_of(a)
    if source is None:
        dense = dense_matrix(a, "a")
        return dense if target is None else in_format(keep_above(dense, 0), target).export()
    if target is None:
        return source.to_dense()
    if type(source) is target:
        source.check()
    return in_format(source, target).export()
