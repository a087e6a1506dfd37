"""The disk cache: a file of object code, with a checksum, for each compiled form of a kernel.

An entry's name follows from all that its code depends on, and from no path. It is never changed,
only replaced whole, so any number of processes can fill a cache at once.
"""

import contextlib
import functools
import hashlib
import os
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path

from tensorsmith.kernels.runtime import cpython, target
from tensorsmith.kernels.runtime.generation import digest_of_code
from tensorsmith.kernels.runtime.signature import Signature

_CHECKSUM_BYTES = 32
_UNUSED_DAYS = 30

# Taken at import, so that an upgrade under a running process cannot give it the new code.
GENERATION = digest_of_code()


def entry_name(body: Callable[..., int], signature: Signature) -> str:
    """The name of the file, and of the symbol in it."""
    identity = (
        GENERATION,
        body.__module__,
        body.__code__.co_code,
        signature,
        target.host(),
        cpython.INTERFACE,
    )
    digest = hashlib.sha256(repr((*identity, target.BOUNDS_CHECKED)).encode())
    return f"{body.__name__}_{digest.hexdigest()[:24]}"


def _user_folder() -> str | None:
    if sys.platform == "win32":
        variable, usual = "LOCALAPPDATA", "~/AppData/Local"
    elif sys.platform == "darwin":
        variable, usual = "XDG_CACHE_HOME", "~/Library/Caches"
    else:
        variable, usual = "XDG_CACHE_HOME", "~/.cache"
    # For a user without a home, the tilde stays.
    candidates = os.environ.get(variable, ""), os.path.expanduser(usual)
    return next(filter(os.path.isabs, candidates), None)


@functools.cache
def places() -> list[Path]:
    """Where the cache may be. Each place has a folder for each generation, and all are read."""
    in_package = Path(__file__).parents[1] / "__pycache__"
    bases = os.environ.get("NUMBA_CACHE_DIR"), in_package, _user_folder()
    return list(dict.fromkeys(Path(base, "tensorsmith").absolute() for base in bases if base))


def generations_in(place: Path) -> list[Path]:
    return sorted(place.glob("[0-9a-f]" * len(GENERATION)))


@functools.cache
def writable_folder() -> Path | None:
    """The folder of the first writable place. None if compiled kernels cannot be saved."""
    for place in places():
        with contextlib.suppress(OSError):
            (place / GENERATION).mkdir(parents=True, exist_ok=True)
            if os.access(place / GENERATION, os.W_OK | os.X_OK):
                return place / GENERATION
    return None


def _checksum(name: str, code: bytes) -> bytes:
    return hashlib.sha256(name.encode() + code).digest()


@functools.cache
def _mark_in_use(folder: Path) -> None:
    with contextlib.suppress(OSError):
        os.utime(folder)


def read(name: str, folders: list[Path] | None = None) -> bytes | None:
    """None if no folder has the entry undamaged. By default they are those of all places."""
    for folder in folders or [place / GENERATION for place in places()]:
        with contextlib.suppress(OSError):
            content = (folder / name).read_bytes()
            code = content[_CHECKSUM_BYTES:]
            if content[:_CHECKSUM_BYTES] == _checksum(name, code):
                _mark_in_use(folder)
                return code
    return None


@functools.cache
def _remove_outdated(folder: Path) -> None:
    """Other versions' folders that have long been unused."""
    with contextlib.suppress(OSError):
        for other in generations_in(folder.parent):
            if other != folder and other.stat().st_mtime < time.time() - _UNUSED_DAYS * 86400:
                shutil.rmtree(other, ignore_errors=True)


def write(name: str, code: bytes) -> None:
    folder = writable_folder()
    # After an upgrade under this process, the compiler may have read sources of both versions.
    if folder is None or digest_of_code() != GENERATION:
        return
    _remove_outdated(folder)
    draft = folder / f".{os.urandom(8).hex()}"
    with contextlib.suppress(OSError):  # a full disk only costs the next run a compile
        folder.mkdir(parents=True, exist_ok=True)  # the cache may have been cleared
        try:
            draft.write_bytes(_checksum(name, code) + code)
            draft.replace(folder / name)
        finally:
            draft.unlink(missing_ok=True)
