"""Matrices in HDF5, by h5py: AnnData's `.h5ad`, 10x's `.h5` and MATLAB's version 7.3."""

import math
from typing import Any

import numpy as np

from tensorsmith.core import memory
from tensorsmith.core.checks import Array
from tensorsmith.core.extras import import_extra
from tensorsmith.readers.kinds import UnknownKindError, damaged, listed, the_only
from tensorsmith.readers.matlab import choose_variable
from tensorsmith.readers.source import Source
from tensorsmith.readers.stored_arrays import checked_csr, checked_dense, checked_shape
from tensorsmith.sparse.formats.csr import Csr

_COMPRESSED = "data", "indices", "indptr"


def _h5py() -> Any:
    return import_extra("h5py", "hdf5", "Reading an HDF5 file")


def _is_group(node: Any) -> bool:
    return isinstance(node, _h5py().Group)


def _children(node: Any) -> dict[str, Any]:
    """Without links, which may lead to other files or in a circle."""
    names = node if _is_group(node) else ()
    hard = _h5py().HardLink
    return {str(n): node[n] for n in names if isinstance(node.get(n, getlink=True), hard)}


def _text(node: Any, attribute: str) -> str:
    value = node.attrs.get(attribute, "")
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _load(dataset: Any) -> Array:
    name = listed([str(dataset.name)])
    if not isinstance(dataset, _h5py().Dataset) or dataset.shape is None:
        raise ValueError(f"{name} is not an array")
    if dataset.external or dataset.is_virtual:
        raise ValueError(f"{name} keeps its values in other files, which are not opened")
    is_pair = dataset.dtype.names == ("real", "imag")  # MATLAB's complex numbers
    checked_dense(np.empty(0, dataset.dtype["real"] if is_pair else dataset.dtype))
    cells = math.prod(dataset.shape) * (1 + 2 * is_pair) + math.prod(dataset.chunks or ())
    memory.require(cells * dataset.dtype.itemsize, f"{name}, of shape {dataset.shape},")
    array = np.asarray(dataset[()])
    if not is_pair:
        return array
    values = array["real"].astype(np.result_type(array.dtype["real"], np.complex64))
    values.imag = array["imag"]
    return values


def _arrays(group: Any, *names: str) -> dict[str, Array]:
    children = _children(group)
    if missing := [name for name in names if name not in children]:
        raise ValueError(f"the sparse matrix {listed([group.name])} lacks its {listed(missing)}")
    return {name: _load(children[name]) for name in names}


def _anndata(x: Any) -> Csr | Array:
    if not _is_group(x):
        return _load(x)
    # Before version 0.7 the attributes had h5sparse's names.
    encoding = _text(x, "encoding-type") or _text(x, "h5sparse_format")
    if (format := encoding.removesuffix("_matrix")) not in ("csr", "csc"):
        raise ValueError(f"X has the encoding {listed([encoding])}, expected CSR, CSC or an array")
    shape = checked_shape(x.attrs.get("shape", x.attrs.get("h5sparse_shape")))
    return checked_csr(format, shape, **_arrays(x, *_COMPRESSED))


def _counts_of_10x(top: dict[str, Any]) -> Csr:
    """The group is `matrix`, or before Cell Ranger 3 one for each genome."""
    groups = [name for name, node in top.items() if {"indptr", "shape"} <= _children(node).keys()]
    group = top["matrix" if "matrix" in groups else the_only(groups, "HDF5 file", top)]
    shape = checked_shape(_arrays(group, "shape")["shape"])
    return checked_csr("csc", shape, **_arrays(group, *_COMPRESSED))


def _matlab_shape(node: Any) -> tuple[int, ...] | None:
    if "MATLAB_sparse" in node.attrs and "jc" in (children := _children(node)):
        starts = getattr(children["jc"], "size", None) or 0
        return checked_shape([int(node.attrs["MATLAB_sparse"]), starts - 1])
    kind = _text(node, "MATLAB_class")
    holds_numbers = kind in ("double", "single", "logical") or kind.startswith(("int", "uint"))
    if holds_numbers and "MATLAB_empty" not in node.attrs:
        return (getattr(node, "shape", None) or ())[::-1]
    return None


def _matlab(top: dict[str, Any], file_name: str) -> Csr | Array:
    variables: dict[str, Any] = {}
    for name, node in top.items():
        if _text(node, "MATLAB_class") == "struct":
            variables |= {f"{name}.{field}": inner for field, inner in _children(node).items()}
        elif not name.startswith("#"):
            variables[name] = node
    shapes = {name: _matlab_shape(node) for name, node in variables.items()}
    node = variables[name := choose_variable(shapes, file_name)]
    is_logical = _text(node, "MATLAB_class") == "logical"
    if not _is_group(node):
        return _load(node).T.astype(bool) if is_logical else _load(node).T
    indptr = _arrays(node, "jc")["jc"]
    # A matrix without entries has no arrays for them.
    rows, data = _arrays(node, "ir", "data").values() if indptr.any() else (indptr[:0], np.empty(0))
    values = data.astype(bool) if is_logical else data
    return checked_csr("csc", checked_shape(shapes[name]), indptr=indptr, indices=rows, data=values)


def read_hdf5(source: Source) -> Csr | Array:
    h5py = _h5py()
    try:
        with h5py.File(source.seekable_file(), "r") as file:
            top = _children(file)
            if source.head.startswith(b"MATLAB"):
                return _matlab(top, source.name)
            if "X" in top:
                return _anndata(top["X"])
            if {"obs", "var"} <= top.keys():
                layers = listed(_children(top.get("layers")))
                raise UnknownKindError(f"this AnnData file has no X; its layers hold {layers}")
            return _counts_of_10x(top)
    except KeyError as error:  # h5py's error for an object that it cannot open
        raise ValueError(damaged(error)) from None
