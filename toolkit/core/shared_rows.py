"""Counters in a mapped file, which another process reads once this one has ended in any way.

A row is its header, its pickled key and its counters, all in whole 64-bit words. Zeros follow the
last row. Each process has files of its own, in a folder that only its user can open.
"""

import mmap
import os
import pickle
import struct
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_WORD = 8
# The bytes of the key, and the number of counters.
_HEADER = struct.Struct("=II")
_FIRST_BYTES = 1 << 14


class SharedRows:
    """The caller keeps threads apart, and makes a new one in a forked child."""

    def __init__(self, folder: str) -> None:
        self._folder, self._process = folder, os.urandom(8).hex()
        self._free, self._next_bytes = memoryview(bytearray()), _FIRST_BYTES

    def _map_another_file(self, least_bytes: int) -> None:
        size = max(self._next_bytes, least_bytes)
        with open(tempfile.mkstemp(prefix=f"{self._process}-", dir=self._folder)[0], "r+b") as file:
            # Written, since a page that a full disk had no room for would end the process.
            file.write(bytes(size))
            file.flush()
            self._free = memoryview(mmap.mmap(file.fileno(), size))
        self._next_bytes = 2 * size

    def add(self, key: object, counters: list[int]) -> Any:
        """A new row's counters, to change in place. Where no file can be made, just the list."""
        pickled = pickle.dumps(key)
        pickled += bytes(-len(pickled) % _WORD)
        body = pickled + struct.pack(f"={len(counters)}q", *counters)
        end = _HEADER.size + len(body)
        if len(self._free) < end:
            try:
                self._map_another_file(end)
            except OSError:
                return counters
        row, self._free = self._free[:end], self._free[end:]
        row[_HEADER.size :] = body
        _HEADER.pack_into(row, 0, len(pickled), len(counters))  # last, so that no row is half there
        return row[_HEADER.size + len(pickled) :].cast("q")


def read_rows(folder: Path) -> Iterator[tuple[str, Any, tuple[int, ...]]]:
    """For each row: a name for its process, its key and its counters."""
    for path in sorted(folder.iterdir()):
        content, at = path.read_bytes(), 0
        while at + _HEADER.size <= len(content):
            key_bytes, count = _HEADER.unpack_from(content, at)
            if not key_bytes:
                break
            at += _HEADER.size + key_bytes
            key = pickle.loads(content[at - key_bytes : at])
            yield path.name.partition("-")[0], key, struct.unpack_from(f"={count}q", content, at)
            at += _WORD * count
