"""`.npy` and `.npz` files. Nothing is unpickled, and no header is believed before it is checked."""

import io
import math
import zipfile
from typing import IO, cast

import numpy as np

from tensorsmith.core import memory
from tensorsmith.core.checks import Array
from tensorsmith.readers.kinds import damaged, the_named, the_only
from tensorsmith.readers.request import Request
from tensorsmith.readers.source import Source
from tensorsmith.readers.stored_arrays import checked_csr, checked_dense, checked_shape
from tensorsmith.sparse.formats.csr import Csr

_SPARSE_MEMBERS = {
    "csr": ("data", "indices", "indptr"),
    "csc": ("data", "indices", "indptr"),
    "bsr": ("data", "indices", "indptr"),
    "dia": ("data", "offsets"),
    "coo": ("data", "coords"),
}


def _load(source: Source) -> Array:
    formats, head = np.lib.format, io.BytesIO(source.head)
    is_first_version = formats.read_magic(head) == (1, 0)
    read_header = (
        formats.read_array_header_1_0 if is_first_version else formats.read_array_header_2_0
    )
    try:
        shape, _, dtype = read_header(head)
    except ValueError as error:
        raise ValueError(damaged(error)) from None
    if dtype.hasobject:
        raise ValueError("it holds pickled Python objects, which are never loaded")
    nbytes = math.prod(shape) * dtype.itemsize
    claim = f"the header states an array of shape {shape} and dtype {dtype}, which"
    if source.size is not None and not 0 <= nbytes <= (left := source.size - head.tell()):
        raise ValueError(f"{claim} needs {nbytes:,} bytes, but only {left:,} follow")
    memory.require(nbytes, claim)
    return formats.read_array(cast(IO[bytes], source), allow_pickle=False)


def read_npy(source: Source, request: Request) -> Array:
    request.refuse_name("a .npy file")
    request.refuse_edge_options("a .npy file")
    return checked_dense(_load(source))


class _Archive:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self.members = {info.filename: info for info in archive.infolist()}

    def __contains__(self, name: str) -> bool:
        return f"{name}.npy" in self.members

    def __getitem__(self, name: str) -> Array:
        if (info := self.members.get(f"{name}.npy")) is None:
            raise ValueError(f"the sparse matrix lacks its {name!r} array")
        with self._archive.open(info) as stream:
            return _load(Source(stream, info.filename, info.file_size))


def _format_in(archive: _Archive) -> str:
    """An archive's sparse format. pydata/sparse names none, or calls CSR and CSC "gcxs"."""
    unnamed = "coo" if "coords" in archive else "gcxs"
    name = str(archive["format"].astype(str).item()) if "format" in archive else unnamed
    if name == "gcxs":
        if (axes := archive["compressed_axes"].ravel()[:8].tolist()) not in ([0], [1]):
            raise ValueError(f"the compressed axes are {axes}, expected [0] or [1]")
        return "csr" if axes == [0] else "csc"
    if name not in _SPARSE_MEMBERS:
        raise ValueError(
            f"the sparse format is {name[:20]!r}, expected one of {[*_SPARSE_MEMBERS, 'gcxs']}"
        )
    return name


def _sparse(archive: _Archive) -> Csr:
    shape = checked_shape(archive["shape"])
    if "fill_value" in archive and (fill := checked_dense(archive["fill_value"])).any():
        raise ValueError(
            f"its fill_value is {fill.flat[0]}, but a cell that a sparse matrix does not store is "
            "0: save it with a fill value of 0, or dense"
        )
    name = _format_in(archive)
    if name == "coo" and "coords" not in archive:
        coords = archive["row"], archive["col"]
        return checked_csr(name, shape, data=archive["data"], coords=coords)
    return checked_csr(name, shape, **{key: archive[key] for key in _SPARSE_MEMBERS[name]})


def is_npz(archive: zipfile.ZipFile) -> bool:
    names = archive.namelist()
    return bool(names) and all(name.endswith(".npy") for name in names)


def read_npz(opened: zipfile.ZipFile, request: Request) -> Csr | Array:
    """The matrix of SciPy's or pydata/sparse's `save_npz`, or an array of `numpy.savez`."""
    request.refuse_edge_options("a .npz file")
    archive = _Archive(opened)
    is_pydata = "shape" in archive and ("coords" in archive or "compressed_axes" in archive)
    if request.name is None and ("format" in archive or is_pydata):
        return _sparse(archive)
    names = [name.removesuffix(".npy") for name in archive.members]
    if request.name is None:
        return checked_dense(archive[the_only(names, ".npz file", names)])
    name = the_named(request.name.removesuffix(".npy"), names, ".npz file", "/")
    return checked_dense(archive[name])
