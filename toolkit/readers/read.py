"""`read`: opens a file, shows its progress, and names it in every refusal."""

import bz2
import gzip
import lzma
import os
import reprlib
import tarfile
import tokenize
import zipfile
import zlib
from typing import IO, Any

from tensorsmith.core.checks import PathLike, as_path
from tensorsmith.core.events import Cost, recorded
from tensorsmith.core.text import printable
from tensorsmith.display.progress import ByteProgress
from tensorsmith.readers.archives import file_in_folder
from tensorsmith.readers.by_content import read_source
from tensorsmith.readers.kinds import damaged
from tensorsmith.readers.source import Source, WatchedFile
from tensorsmith.sparse.formats.csr import Csr

# What the decompressors, the containers and NumPy's header parser raise for a damaged file.
_DAMAGED = (
    EOFError,
    OSError,
    OverflowError,
    RuntimeError,
    SyntaxError,
    lzma.LZMAError,
    tarfile.TarError,
    tokenize.TokenError,
    zipfile.BadZipFile,
    zlib.error,
)
# These seek by unpacking everything again.
_DECOMPRESSING = gzip.GzipFile, bz2.BZ2File, lzma.LZMAFile, zipfile.ZipExtFile


def _may_seek(file: Any) -> bool:
    try:
        return not isinstance(file, _DECOMPRESSING) and bool(file.seekable())
    except AttributeError:  # as from a member of a streamed tar archive
        return False


def _read_open(file: Any, name: str, progress: bool) -> Any:
    try:
        with ByteProgress(f"Reading {name}", progress) as bar:
            watched = WatchedFile(file, _may_seek(file), bar.advance)
            bar.total = watched.size
            matrix = read_source(Source(watched, os.path.basename(name), watched.size))
    except (ValueError, TypeError) as error:
        raise ValueError(f"{name}: {printable(str(error))}") from None
    except _DAMAGED as error:
        raise ValueError(f"{name}: {damaged(error)}") from error
    return matrix.export() if isinstance(matrix, Csr) else matrix


def _name_of_open(file: Any) -> str:
    """Also checks that it gives bytes."""
    name = getattr(file, "name", None)
    name = os.fsdecode(name) if name and isinstance(name, str | bytes | os.PathLike) else "the file"
    try:
        nothing = file.read(0)
    except (ValueError, OSError) as error:
        raise ValueError(f"{name} is not open for reading ({error})") from None
    if isinstance(nothing, str):
        raise TypeError(f"{name} is open as text, expected a binary file: open it with mode 'rb'")
    return name


@recorded(lambda result, *_, **__: Cost([], result))
def read(path: PathLike | IO[bytes], *, progress: bool = True) -> Any:
    """Return the matrix in a file: a `csr_array`, or an ndarray if the file is dense.

    `path` names a file or a folder, or is an open binary file, which is left open. It may hold
    Matrix Market text, an edge list, `.npy`, SciPy's or pydata/sparse's `.npz`, `.mat`, `.h5ad` or
    10x's `.h5`; plain, compressed with gzip, bzip2 or xz, or in a tar archive. A file that is
    malformed, or too large for memory, raises a ValueError that names it and the cause.

    progress: in a terminal or a notebook, show a bar once a read has taken a second.

    >>> import io
    >>> read(io.BytesIO(b"source,target,weight\\n0,1,2.5\\n1,0")).toarray().tolist()
    [[0.0, 2.5], [1.0, 0.0]]
    """
    if not isinstance(progress, bool):
        raise TypeError(f"progress is {reprlib.repr(progress)}, expected True or False")
    if not isinstance(path, str | os.PathLike):
        if not hasattr(path, "read"):
            raise TypeError(
                f"the path is {reprlib.repr(path)}, expected a str, an os.PathLike or an open file"
            )
        return _read_open(path, _name_of_open(path), progress)
    name = as_path(path)
    if name.is_dir():
        try:
            name = file_in_folder(name)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
    with name.open("rb") as file:
        return _read_open(file, str(name), progress)
