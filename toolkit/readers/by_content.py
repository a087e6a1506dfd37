"""Telling a file's kind by its first bytes, and handing it to the reader of that kind."""

import bz2
import codecs
import gzip
import lzma
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from tensorsmith.core.checks import Array
from tensorsmith.readers.archives import read_tar
from tensorsmith.readers.edge_list import read_edge_list
from tensorsmith.readers.hdf5 import read_hdf5
from tensorsmith.readers.kinds import UnknownKindError, stem_and_suffix
from tensorsmith.readers.lines import Lines, quote
from tensorsmith.readers.matlab import read_matlab
from tensorsmith.readers.matrix_market.header import is_banner
from tensorsmith.readers.matrix_market.matrix import read_matrix_market
from tensorsmith.readers.numpy_files import read_npy, read_npz
from tensorsmith.readers.source import Source
from tensorsmith.sparse.formats.csr import Csr

_DEEPEST = 4
_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
}
_TAR = re.compile(rb".{257}ustar(\x0000|  \0)", re.DOTALL)
_BINARY: dict[bytes, Callable[[Source], Csr | Array]] = {
    rb"\x93NUMPY": read_npy,
    rb"PK[\0-\x08]": read_npz,
    # MATLAB, like any program, may put a block of its own before the HDF5.
    rb"(.{512}|.{1024}|.{2048}|.{4096})?\x89HDF\r\n\x1a\n": read_hdf5,
    rb".{124}(\0\x01IM|\x01\0MI)": read_matlab,
}


def _read_text(source: Source) -> Csr | Array:
    if source.head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise UnknownKindError("it is UTF-16 text: save it as UTF-8")
    lines = Lines(source)
    try:
        first = lines.peek()
    except ValueError as error:
        raise UnknownKindError(str(error)) from None
    if not first:
        raise ValueError("the file is empty")
    if is_banner(first):
        return read_matrix_market(lines)
    if b"\0" in source.head or first.count("\ufffd") > len(first) // 4:
        raise UnknownKindError("it is binary data of another kind, or text that is not UTF-8")
    # Only here does the name count: what is left of such a file can pass for an edge list.
    if (suffix := stem_and_suffix(source.name)[1]) not in ("", "edges"):
        lack = "the banner '%%MatrixMarket'" if suffix in ("mtx", "mm") else "that kind's signature"
        raise UnknownKindError(f"this .{suffix} file lacks {lack}: it starts with {quote(first)}")
    return read_edge_list(lines)


def read_source(source: Source, depth: int = 0) -> Csr | Array:
    if depth > _DEEPEST:
        raise ValueError(f"it is compressed or archived over {_DEEPEST} times, the limit")
    read_inner = partial(read_source, depth=depth + 1)
    if _TAR.match(source.head):
        return read_tar(source, read_inner)
    for magic, decompress in _DECOMPRESSORS.items():
        if source.head.startswith(magic):
            with decompress(source) as stream:
                matrix = read_inner(inner := Source(stream, source.name))
                inner.skip_rest()
            return matrix
    for pattern, read in _BINARY.items():
        if re.match(pattern, source.head, re.DOTALL):
            return read(source)
    return _read_text(source)
