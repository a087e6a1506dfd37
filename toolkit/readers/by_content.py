"""Telling a file's kind by its first bytes, and handing it to the reader of that kind."""

import bz2
import codecs
import gzip
import lzma
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from tensorsmith.core.extras import import_extra
from tensorsmith.readers.archives import read_tar, read_zip
from tensorsmith.readers.edge_list.graph import read_edge_list
from tensorsmith.readers.isolation import isolated
from tensorsmith.readers.kinds import UnknownKindError, stem_and_suffix
from tensorsmith.readers.lines import Lines, quote
from tensorsmith.readers.matrix_market.header import is_banner
from tensorsmith.readers.matrix_market.matrix import read_matrix_market
from tensorsmith.readers.numpy_files import read_npy
from tensorsmith.readers.request import Content, Request
from tensorsmith.readers.source import Source
from tensorsmith.readers.stored_arrays import checked_csr

_DEEPEST = 4
_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
}
_TAR = rb".{257}ustar(\x0000|  \0)"
_ZIP = rb"PK[\0-\x08]"
_NPY = rb"\x93NUMPY"
# MATLAB, like any program, may put a block of its own before the HDF5.
_HDF5 = rb"(.{512}|.{1024}|.{2048}|.{4096})?\x89HDF\r\n\x1a\n"
_MATLAB = (
    rb".{124}(\0\x01IM|\x01\0MI)",
    # Version 4 has no signature. It starts with a type, a shape, a flag and a name's length.
    rb"[\0-\x34]\0\0\0.{8}[\0\x01]\0\0\0[\x02-\x40]\0\0\0[A-Za-z]",
    rb"\0\0[\x03\x04]..{8}\0\0\0[\0\x01]\0\0\0[\x02-\x40][A-Za-z]",
)


def _read_in_child(source: Source, request: Request, kind: str, loader: str) -> Content:
    request.refuse_edge_options(kind)
    with source.as_path() as path:
        stored = isolated(loader, path, source.name, request.name)
    return checked_csr(stored[0], stored[1], **stored[2]) if isinstance(stored, tuple) else stored


def _read_text(source: Source, request: Request) -> Content:
    if source.head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        stream: Any = source
        source = Source(codecs.EncodedFile(stream, "utf-8", "utf-16", "replace"), source.name)
    lines = Lines(source)
    try:
        first = lines.peek()
    except ValueError as error:
        raise UnknownKindError(str(error)) from None
    if not first:
        raise ValueError("the file is empty")
    if is_banner(first):
        request.refuse_name("Matrix Market text")
        request.refuse_edge_options("Matrix Market text")
        return read_matrix_market(lines)
    if b"\0" in source.head or first.count("\ufffd") > len(first) // 4:
        raise UnknownKindError("it is binary data of another kind, or text that is not UTF-8")
    # Only here does the name count: what is left of such a file can pass for an edge list.
    if (suffix := stem_and_suffix(source.name)[1]) not in ("", "edges"):
        lack = "the banner '%%MatrixMarket'" if suffix in ("mtx", "mm") else "that kind's signature"
        raise UnknownKindError(f"this .{suffix} file lacks {lack}: it starts with {quote(first)}")
    return read_edge_list(lines, request)


def read_source(source: Source, request: Request, depth: int = 0) -> Content:
    def starts_with(pattern: bytes) -> bool:
        return bool(re.match(pattern, source.head, re.DOTALL))

    if depth > _DEEPEST:
        raise ValueError(f"it is compressed or archived over {_DEEPEST} times, the limit")
    read_inner = partial(read_source, depth=depth + 1)
    if starts_with(_TAR):
        return read_tar(source, request, read_inner)
    for magic, decompress in _DECOMPRESSORS.items():
        if source.head.startswith(magic):
            with decompress(source) as stream:
                inner = Source(stream, source.name)
                content = read_inner(inner, request)
                inner.skip_rest()
            return content
    if starts_with(_ZIP):
        return read_zip(source, request, read_inner)
    if starts_with(_NPY):
        return read_npy(source, request)
    if starts_with(_HDF5):
        import_extra("h5py", "hdf5", "Reading an HDF5 file")
        return _read_in_child(source, request, "an HDF5 file", f"{__package__}.hdf5:load_hdf5")
    if any(map(starts_with, _MATLAB)):
        return _read_in_child(source, request, "a .mat file", f"{__package__}.matlab:load_matlab")
    return _read_text(source, request)
