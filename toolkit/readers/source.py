"""The bytes that a reader is given: a file, or what a decompressor or an archive makes of one."""

import contextlib
import io
import os
import tempfile
from collections.abc import Callable, Iterator
from typing import IO, Any, cast

from tensorsmith.core import memory

# Enough to tell the kind of any file, and to hold a NumPy header.
_HEAD_BYTES = 1 << 14
# Small enough to stay in the cache, and for the allocator to reuse.
BLOCK_BYTES = 1 << 18


def _read_fully(file: Any, size: int) -> bytes:
    """Fewer than `size` bytes only at the end, though a pipe gives what it has at the moment."""
    pieces = []
    while size > 0 and (piece := file.read(size)):
        pieces.append(piece)
        size -= len(piece)
    return b"".join(pieces)


class WatchedFile(io.RawIOBase):
    """A user's open file from its present position on, which reports each read and stays open."""

    def __init__(self, file: Any, may_seek: bool, on_read: Callable[[int], None]) -> None:
        self._file, self._on_read = file, on_read
        self._start, self.size = 0, None
        if may_seek:
            self._start = file.tell()
            self.size = self.seek(0, io.SEEK_END)
            self.seek(0)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self.size is not None

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._file.seek(offset + self._start * (whence == io.SEEK_SET), whence)
        return self.tell()

    def tell(self) -> int:
        return int(self._file.tell() - self._start)

    def read(self, size: int | None = -1) -> bytes:
        if size is None or size < 0:
            return self.readall()
        # A file allocates what it is asked for, and a damaged header may ask for anything.
        data = _read_fully(self._file, size if self.size is None else min(size, self.size))
        self._on_read(len(data))
        return data

    def readinto(self, buffer: Any) -> int:
        cells, filled = memoryview(buffer).cast("B"), 0
        while data := self.read(min(BLOCK_BYTES, len(cells) - filled)):
            cells[filled : filled + len(data)] = data
            filled += len(data)
        return filled


class Source:
    """Read once, from the start. `head` shows the first bytes, and `size` is known if it seeks."""

    def __init__(
        self, file: Any, name: str, size: int | None = None, path: str | None = None
    ) -> None:
        """`path` is where another process finds the same bytes."""
        self.name, self.size, self._file, self._path = name, size, file, path
        self.head = self._unread = _read_fully(file, _HEAD_BYTES)

    def read(self, size: int) -> bytes:
        start, self._unread = self._unread[:size], self._unread[size:]
        return start + _read_fully(self._file, size - len(start))

    def skip_rest(self) -> None:
        """Read to the end, since a decompressor compares its checksum only there."""
        while self.read(BLOCK_BYTES):
            pass

    def _copy_to(self, copy: IO[bytes]) -> None:
        """Refused once it takes half of the free memory, which a temporary folder may be in."""
        while block := self.read(BLOCK_BYTES):
            memory.require(copy.tell(), "the unpacked file, so far,")
            copy.write(block)

    def seekable_file(self) -> IO[bytes]:
        """All the bytes, for a library that seeks. A stream's are held in memory."""
        file = self._file
        if self.size is None:
            file = io.BytesIO()
            self._copy_to(file)
        file.seek(0)
        return cast(IO[bytes], file)

    @contextlib.contextmanager
    def as_path(self) -> Iterator[str]:
        """All the bytes, for another process. A stream's go to a temporary file."""
        if self._path is not None:
            yield self._path
            return
        with tempfile.TemporaryDirectory(prefix="tensorsmith-") as folder:
            path = os.path.join(folder, "unpacked")
            with open(path, "wb") as copy:
                self._copy_to(copy)
            yield path
