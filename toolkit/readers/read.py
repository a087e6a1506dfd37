"""`read`: opens a file, shows its progress, and names it in every refusal."""

import bz2
import contextlib
import gzip
import io
import lzma
import os
import reprlib
import tarfile
import tokenize
import zipfile
import zlib
from collections.abc import Sequence
from typing import IO, Any, Literal, overload

from scipy.sparse import csr_array

from tensorsmith.core.checks import Array, PathLike, as_path
from tensorsmith.core.events import Cost, recorded
from tensorsmith.core.text import printable
from tensorsmith.display.progress import ByteProgress
from tensorsmith.readers.archives import file_in_folder
from tensorsmith.readers.by_content import read_source
from tensorsmith.readers.kinds import damaged
from tensorsmith.readers.request import Labelled, Request, checked_flag, checked_request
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


def _path_of(file: Any) -> str | None:
    """Where another process would find all that is left of a file, if anywhere."""
    with contextlib.suppress(OSError, TypeError, ValueError):
        if isinstance(getattr(file, "raw", file), io.FileIO) and file.tell() == 0:
            path = os.path.realpath(os.fsdecode(file.name))
            if os.path.samestat(os.stat(path), os.fstat(file.fileno())):
                return path
    return None


def _read_open(file: Any, name: str, request: Request, progress: bool) -> Any:
    try:
        with ByteProgress(f"Reading {name}", progress) as bar:
            path = _path_of(file)
            watched = WatchedFile(file, _may_seek(file), bar.advance)
            bar.total = watched.size
            content = read_source(
                Source(watched, os.path.basename(name), watched.size, path), request
            )
    except (ValueError, TypeError) as error:
        raise ValueError(f"{name}: {printable(str(error))}") from None
    except _DAMAGED as error:
        raise ValueError(f"{name}: {damaged(error)}") from error
    if isinstance(content, Labelled):
        return content.matrix.export(), content.ids
    return content.export() if isinstance(content, Csr) else content


def _name_of_open(file: Any) -> str:
    """The name of an open file, which must give bytes."""
    name = getattr(file, "name", None)
    name = os.fsdecode(name) if name and isinstance(name, str | bytes | os.PathLike) else "the file"
    try:
        nothing = file.read(0)
    except (ValueError, OSError) as error:
        raise ValueError(f"{name} is not open for reading ({error})") from None
    if isinstance(nothing, str):
        raise TypeError(f"{name} is open as text, expected a binary file: open it with mode 'rb'")
    return name


@overload
def read(
    path: PathLike | IO[bytes],
    *,
    progress: bool = ...,
    name: str | None = ...,
    columns: Sequence[int | str] | None = ...,
    directed: bool | None = ...,
    labels: Literal[False] = ...,
) -> csr_array | Array: ...
@overload
def read(
    path: PathLike | IO[bytes],
    *,
    progress: bool = ...,
    name: str | None = ...,
    columns: Sequence[int | str] | None = ...,
    directed: bool | None = ...,
    labels: Literal[True],
) -> tuple[csr_array, Array]: ...
@overload
def read(
    path: PathLike | IO[bytes],
    *,
    progress: bool = ...,
    name: str | None = ...,
    columns: Sequence[int | str] | None = ...,
    directed: bool | None = ...,
    labels: bool,
) -> Any: ...
@recorded(lambda result, *_, labels=False, **__: Cost([], result[0] if labels else result))
def read(
    path: PathLike | IO[bytes],
    *,
    progress: bool = True,
    name: str | None = None,
    columns: Sequence[int | str] | None = None,
    directed: bool | None = None,
    labels: bool = False,
) -> Any:
    """Return the matrix in a file: a `csr_array`, or an ndarray if the file is dense.

    `path` names a file or a folder, or is an open binary file, which is left open. It may hold
    Matrix Market text, an edge list, `.npy`, SciPy's or pydata/sparse's `.npz`, `.mat`, `.h5ad` or
    10x's `.h5`; plain, compressed with gzip, bzip2 or xz, or in a tar or zip archive. A file that
    is malformed, too large for memory or open to two readings raises a ValueError that names it,
    the cause, and any argument that would settle it.

    progress: in a terminal or a notebook, show a bar once a read has taken a second.
    name: which variable, genome, layer, array or member to read, where there are several.
    columns: an edge list's source, target and perhaps weight, by name or by position from 0.
    directed: False mirrors the edges, and True takes them as listed. None believes the file.
    labels: return `(matrix, ids)`, with the id of each row of an edge list's graph.

    >>> import io
    >>> a, ids = read(io.BytesIO(b"source,target,weight\\nash,elm,2.5\\nelm,ash"), labels=True)
    >>> a.toarray().tolist(), ids.tolist()
    ([[0.0, 2.5], [1.0, 0.0]], ['ash', 'elm'])
    """
    request, progress = (
        checked_request(name, columns, directed, labels),
        checked_flag(progress, "progress"),
    )
    if not isinstance(path, str | os.PathLike):
        if not hasattr(path, "read"):
            raise TypeError(
                f"the path is {reprlib.repr(path)}, expected a str, an os.PathLike or an open file"
            )
        return _read_open(path, _name_of_open(path), request, progress)
    found = as_path(path)
    if found.is_dir():
        try:
            found, request = file_in_folder(found, request)
        except ValueError as error:
            raise ValueError(f"{found}: {error}") from None
    with found.open("rb") as file:
        return _read_open(file, str(found), request, progress)
