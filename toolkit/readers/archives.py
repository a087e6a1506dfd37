"""Reading the matrix in a tar or zip archive, or finding it in a folder."""

import os
import tarfile
import zipfile
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any

from tensorsmith.readers.members import A_MATRIX, Choice
from tensorsmith.readers.numpy_files import is_npz, read_npz
from tensorsmith.readers.request import Content, Request
from tensorsmith.readers.source import Source

Read = Callable[[Source, Request], Content]

_LONGEST_HEADER = 1 << 20
_BUFFER_BYTES = 1 << 16
# STARsolo's counts lie three folders down.
_DEEPEST_FOLDER = 4


class _Rationed:
    """A source that limits what is read, since `tarfile` loads a header of any length whole."""

    def __init__(self, source: Source) -> None:
        self.source, self.left = source, _LONGEST_HEADER

    def read(self, size: int) -> bytes:
        self.left -= size
        if self.left < 0:
            raise ValueError(
                f"a header in the archive is over the limit of {_LONGEST_HEADER:,} bytes"
            )
        return self.source.read(size)


def _read_member(file: Any, name: str, choice: Choice, request: Request, read: Read) -> Content:
    source = Source(file, PurePosixPath(name).name)
    try:
        content = read(source, request._replace(name=choice.inner_name(name)))
    except ValueError as error:
        raise ValueError(f"{name[-200:]!r}: {error}") from None
    source.skip_rest()
    return content


def read_tar(source: Source, request: Request, read: Read) -> Content:
    """Read a tar archive in one pass. Each member that is the best so far is read at once."""
    stream: Any = _Rationed(source)
    choice, outcome = Choice("archive", source.name, request.name), list[Content | ValueError]()
    with tarfile.open(fileobj=stream, mode="r|", bufsize=_BUFFER_BYTES) as archive:
        for member in archive:
            choice.count()
            stream.left = member.size + _LONGEST_HEADER
            # `tarfile` keeps every member, with its header.
            member.pax_headers = {}
            if member.isfile() and choice.offer(member.name):
                outcome.clear()
                file = archive.extractfile(member)
                try:
                    outcome.append(_read_member(file, member.name, choice, request, read))
                except ValueError as error:
                    outcome.append(error)
        # `tarfile` takes a damaged header for the end, and the matrix may come after it.
        if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise tarfile.ReadError("the archive lacks its end mark")
    choice.chosen()
    if isinstance(content := outcome[0], ValueError):
        raise content
    return content


def read_zip(source: Source, request: Request, read: Read) -> Content:
    with zipfile.ZipFile(source.seekable_file()) as archive:
        if is_npz(archive):
            return read_npz(archive, request)
        choice = Choice("archive", source.name, request.name)
        for member in archive.infolist():
            choice.count()
            if not member.filename.endswith("/"):
                choice.offer(member.filename)
        name = choice.chosen()
        member = archive.getinfo(name)
        if member.flag_bits & 1:
            raise ValueError(f"{name[-200:]!r} is encrypted: unpack the archive first")
        with archive.open(member) as file:
            return _read_member(file, name, choice, request, read)


def file_in_folder(folder: Path, request: Request) -> tuple[Path, Request]:
    """Inner folders are searched only for a name, or if the folder itself has no matrix file."""
    choice = Choice("folder", folder.resolve().name, request.name)
    for parent, inner, files in os.walk(folder):
        here = PurePosixPath(Path(parent).relative_to(folder).as_posix())
        paths = [here / name for name in sorted(files) if os.path.isfile(Path(parent, name))]
        for _ in *inner, *files:
            choice.count()
        for path in paths:
            choice.offer(str(path))
        has_matrix = not here.parts and any(choice.claim(path) >= A_MATRIX for path in paths)
        is_end = len(here.parts) == _DEEPEST_FOLDER or (has_matrix and request.name is None)
        inner[:] = [] if is_end else sorted(name for name in inner if not name.startswith("."))
    name = choice.chosen()
    return folder / name, request._replace(name=choice.inner_name(name))
