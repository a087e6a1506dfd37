"""Matrices in HDF5, by h5py in a child: AnnData's `.h5ad`, 10x's `.h5` and MATLAB's version 7.3."""

import contextlib
import importlib
import math
from collections.abc import Iterable
from typing import Any

import h5py
import numpy as np

from tensorsmith.core.checks import Array
from tensorsmith.readers.isolation import Allowance, Stored
from tensorsmith.readers.kinds import UnknownKindError, listed, stem_and_suffix, the_named, the_only
from tensorsmith.readers.stored_arrays import checked_dense, checked_shape
from tensorsmith.readers.variables import MOST_CELLS, TEXT, Kind, choose_variable, leaves

# Importing it gives HDF5 the filters beyond gzip and LZF.
with contextlib.suppress(ImportError):
    importlib.import_module("hdf5plugin")

_COMPRESSED = "data", "indices", "indptr"


def _text(node: Any, attribute: str) -> str:
    value = node.attrs.get(attribute, "")
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _refuse_missing_filter(dataset: Any) -> None:
    properties = dataset.id.get_create_plist()
    for number in range(properties.get_nfilters()):
        if not h5py.h5z.filter_avail(code := properties.get_filter(number)[0]):
            raise ValueError(
                f"{listed([str(dataset.name)])} is compressed with the HDF5 filter {code}, which "
                "is not installed. Most are in hdf5plugin: pip install hdf5plugin"
            )


class _File:
    """Each of its reads is a step of the allowance."""

    def __init__(self, file: Any, allowance: Allowance) -> None:
        self._file, self._allowance = file, allowance
        self.top = self.children(file)

    def children(self, node: Any) -> dict[str, Any]:
        """A group's members, without links, which may lead to other files or in a circle."""
        found = {}
        for name in node if isinstance(node, h5py.Group) else ():
            self._allowance.begin_step()
            if isinstance(node.get(name, getlink=True), h5py.HardLink):
                found[str(name)] = node[name]
        return found

    def array(self, dataset: Any) -> Array:
        name = listed([str(dataset.name)])
        if not isinstance(dataset, h5py.Dataset) or dataset.shape is None:
            raise ValueError(f"{name} is not an array")
        if dataset.external or dataset.is_virtual:
            raise ValueError(f"{name} keeps its values in other files, which are not opened")
        is_pair = dataset.dtype.names == ("real", "imag")  # MATLAB's complex numbers
        checked_dense(np.empty(0, dataset.dtype["real"] if is_pair else dataset.dtype))
        nbytes = (
            math.prod(dataset.shape) + math.prod(dataset.chunks or ())
        ) * dataset.dtype.itemsize
        if nbytes > self._allowance.nbytes:
            raise MemoryError
        self._allowance.begin_step(nbytes)
        try:
            array = np.asarray(dataset[()])
        except OSError:
            _refuse_missing_filter(dataset)
            raise
        if not is_pair:
            return array
        values = array["real"].astype(np.result_type(array.dtype["real"], np.complex64))
        values.imag = array["imag"]
        return values

    def arrays(self, group: Any, *names: str) -> dict[str, Array]:
        children = self.children(group)
        if missing := [name for name in names if name not in children]:
            raise ValueError(
                f"the sparse matrix {listed([group.name])} lacks its {listed(missing)}"
            )
        return {name: self.array(children[name]) for name in names}

    def is_matrix(self, node: Any) -> bool:
        return "indptr" in self.children(node) or len(getattr(node, "shape", None) or ()) > 1

    def matrices(self) -> list[str]:
        found: list[str] = []
        self._file.visititems(
            lambda path, node: found.append(path) if self.is_matrix(node) else None
        )
        return found

    def referred(self, dataset: Any) -> list[Any] | None:
        """The cells of a short array of MATLAB's."""
        if h5py.check_ref_dtype(dataset.dtype) is None or (dataset.size or 0) > MOST_CELLS:
            return None
        self._allowance.begin_step()
        return [self._file[reference] for reference in np.ravel(dataset[()])]


def _matrix(file: _File, node: Any) -> Stored:
    if not isinstance(node, h5py.Group):
        return file.array(node)
    if "shape" in file.children(node):  # 10x's
        return (
            "csc",
            checked_shape(file.arrays(node, "shape")["shape"]),
            file.arrays(node, *_COMPRESSED),
        )
    # Before version 0.7 of AnnData, the attributes had h5sparse's names.
    encoding = _text(node, "encoding-type") or _text(node, "h5sparse_format")
    if (format := encoding.removesuffix("_matrix")) not in ("csr", "csc"):
        raise ValueError(
            f"{listed([node.name])} has the encoding {listed([encoding])}, expected CSR, CSC or an "
            "array"
        )
    shape = checked_shape(node.attrs.get("shape", node.attrs.get("h5sparse_shape")))
    return format, shape, file.arrays(node, *_COMPRESSED)


def _path_of_matrix(file: _File, file_name: str, wanted: str | None) -> str:
    if wanted is not None:
        paths, name = file.matrices(), wanted.strip("/")
        usual = [path for path in (name, f"layers/{name}", f"{name}/X") if path in paths]
        return usual[0] if usual else the_named(name, paths, "HDF5 file", "/")
    if "X" in file.top:
        return "X"
    if {"obs", "var"} <= file.top.keys():
        if not (layers := [f"layers/{name}" for name in file.children(file.top.get("layers"))]):
            raise UnknownKindError(
                "this AnnData file has no X and no layer: name= chooses among "
                + listed(file.matrices())
            )
        return the_only(layers, "AnnData file has no X, and", layers)
    # 10x's group is `matrix`, or before Cell Ranger 3 one for each genome.
    genomes = [name for name, node in file.top.items() if "indptr" in file.children(node)]
    usual = [name for name in ("matrix", stem_and_suffix(file_name)[0]) if name in genomes]
    if not genomes and (others := file.matrices()):
        raise UnknownKindError(
            f"this HDF5 file is of another kind: name= chooses among {listed(others)}"
        )
    return usual[0] if usual else the_only(genomes, "HDF5 file", file.top)


def _matlab_kind(file: _File, node: Any) -> Kind:
    if "MATLAB_sparse" in node.attrs and "jc" in (children := file.children(node)):
        starts = getattr(children["jc"], "size", None) or 0
        return checked_shape([int(node.attrs["MATLAB_sparse"]), starts - 1])
    kind = _text(node, "MATLAB_class")
    if kind == "char" or "MATLAB_empty" in node.attrs:
        return TEXT
    if kind in ("double", "single", "logical") or kind.startswith(("int", "uint")):
        return (getattr(node, "shape", None) or ())[::-1]
    return None


def _matlab(file: _File, file_name: str, wanted: str | None) -> Stored:
    def parts_of(node: Any) -> Iterable[tuple[str, Any]] | None:
        if isinstance(node, h5py.Dataset) and (cells := file.referred(node)) is not None:
            return [(f"{{{number}}}", cell) for number, cell in enumerate(cells, 1)]
        if isinstance(node, h5py.Group) and _text(node, "MATLAB_class") == "struct":
            return [(f".{field}", inner) for field, inner in file.children(node).items()]
        return None

    variables = leaves({k: node for k, node in file.top.items() if not k.startswith("#")}, parts_of)
    kinds = {name: _matlab_kind(file, node) for name, node in variables.items()}
    name = choose_variable(kinds, file_name, wanted)
    node = variables[name]
    is_logical = _text(node, "MATLAB_class") == "logical"
    if not isinstance(node, h5py.Group):
        return file.array(node).T.astype(bool) if is_logical else file.array(node).T
    indptr = file.arrays(node, "jc")["jc"]
    # A matrix without entries has no arrays for them.
    rows, data = (
        file.arrays(node, "ir", "data").values() if indptr.any() else (indptr[:0], np.empty(0))
    )
    arrays = {"indptr": indptr, "indices": rows, "data": data.astype(bool) if is_logical else data}
    return "csc", checked_shape(kinds[name]), arrays


def load_hdf5(path: str, file_name: str, wanted: str | None, allowance: Allowance) -> Stored:
    with open(path, "rb") as raw:
        is_matlab = raw.read(6) == b"MATLAB"
    with h5py.File(path, "r", locking=False) as opened:
        file = _File(opened, allowance)
        if is_matlab:
            return _matlab(file, file_name, wanted)
        return _matrix(file, opened[_path_of_matrix(file, file_name, wanted)])
