"""Finding the matrix in a tar archive, which is never unpacked to disk, or in a folder."""

import os
import tarfile
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

from tensorsmith.readers.kinds import archive_stem, stem_and_suffix, the_only
from tensorsmith.readers.source import Source

Matrix = TypeVar("Matrix")

_MOST_MEMBERS, _LONGEST_HEADER = 100_000, 1 << 20
_BUFFER_BYTES = 1 << 16


class _Rationed:
    """`tarfile` loads a member's header whole, however long that claims to be."""

    def __init__(self, source: Source) -> None:
        self.source, self.left = source, _LONGEST_HEADER

    def read(self, size: int) -> bytes:
        self.left -= size
        if self.left < 0:
            raise ValueError(
                f"a header in the archive is over the limit of {_LONGEST_HEADER:,} bytes"
            )
        return self.source.read(size)


def _claim(path: PurePosixPath, container: str) -> int:
    """How surely a file is the container's matrix: 0 if it is none.

    Its folder's name counts as well, since a downloaded archive may have been renamed.
    """
    stem, _ = stem_and_suffix(path.name)
    return 0 if not stem else 3 if stem == container else 2 if stem == path.parent.name else 1


def read_tar(source: Source, read: Callable[[Source], Matrix]) -> Matrix:
    """In one pass, so the best member so far is read before it is known that none is better."""
    stream: Any = _Rationed(source)
    names: list[str] = []
    best, candidates, outcome = 1, list[str](), list[Matrix | ValueError]()
    with tarfile.open(fileobj=stream, mode="r|", bufsize=_BUFFER_BYTES) as archive:
        for count, member in enumerate(archive):
            if count == _MOST_MEMBERS:
                raise ValueError(f"the archive has over {_MOST_MEMBERS:,} members, the limit")
            stream.left, path = member.size + _LONGEST_HEADER, PurePosixPath(member.name)
            # `tarfile` keeps every member, with its header.
            member.pax_headers = {}
            if not member.isfile():
                continue
            names.append(member.name[-200:])
            if (claim := _claim(path, archive_stem(source.name))) > best:
                best, candidates = claim, []
            if claim == best:
                candidates.append(names[-1])
                outcome.clear()
                if len(candidates) == 1:
                    try:
                        outcome.append(read(Source(archive.extractfile(member), path.name)))
                    except ValueError as error:
                        outcome.append(error)
        # `tarfile` takes a damaged header for the end, and the matrix may come after it.
        if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise tarfile.ReadError("the archive lacks its end mark")
    name = the_only(candidates, "archive", names)
    if isinstance(matrix := outcome[0], ValueError):
        raise ValueError(f"{name!r}: {matrix}")
    return matrix


def file_in_folder(folder: Path) -> Path:
    """10x's `matrix.mtx`, the matrix named after the folder, or the only one."""
    names = sorted(entry.name for entry in os.scandir(folder) if entry.is_file())
    matrices = [name for name in names if stem_and_suffix(name)[0]]
    counts = [name for name in matrices if stem_and_suffix(name) == ("matrix", "mtx")]
    namesakes = [name for name in matrices if stem_and_suffix(name)[0] == folder.resolve().name]
    return folder / the_only(counts or namesakes or matrices, "folder", names)
