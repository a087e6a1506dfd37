"""Reading a file within a limit, and writing one whole or not at all."""

import os
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any

_READ_AT_ONCE = 1 << 20


def read_at_most(file: Any, limit: int) -> Any:
    """All the text or bytes of an open file, which may be a pipe that never ends."""
    pieces, length = [file.read(_READ_AT_ONCE)], 0
    while pieces[-1]:
        if (length := length + len(pieces[-1])) > limit:
            raise ValueError(f"the file is longer than the limit of {limit:,}")
        pieces.append(file.read(_READ_AT_ONCE))
    return pieces[-1].join(pieces)


def write_text(path: Path, pieces: Iterable[str]) -> None:
    write_bytes(path, (piece.encode(errors="backslashreplace") for piece in pieces))


def write_bytes(path: Path, pieces: Iterable[bytes]) -> None:
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        if draft.exists():
            draft.unlink()
