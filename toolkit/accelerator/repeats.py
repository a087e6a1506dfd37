"""Finding out, for a report, whether a line converts or factors the same matrix again and again."""

import time
import zlib
from typing import Any

from tensorsmith.core.callers import SourceLine

# What a line has done again, and what to do instead.
_CONVERTED = "converted the same matrix", "Convert it once, before the loop."
_FACTORED = "factored the same matrix", "Call splu once, before the loop, and then its solve."
ADVICE = {
    **dict.fromkeys(("tocsc", "tocsr", "tocoo", "toarray"), _CONVERTED),
    **dict.fromkeys(("spsolve", "splu"), _FACTORED),
}
# Checksums may take so long, and this share of the time since the first.
_FREE_SECONDS, _SHARE = 0.01, 0.01

_seen: set[tuple[str, SourceLine]] = set()
_last_checksums: dict[tuple[str, SourceLine], int] = {}
_started, _spent = time.perf_counter(), 0.0


def _matrix_arrays(arguments: tuple[Any, ...]) -> list[Any]:
    """SuperLU takes two sizes and then three arrays. A conversion is a method of the matrix."""
    matrix = arguments[0]
    if not hasattr(matrix, "format"):
        return list(arguments[2:5])
    if matrix.format == "coo":
        return [matrix.data, *matrix.coords]
    return [matrix.data, matrix.indices, matrix.indptr]


def is_repeat(
    operation: str, line: SourceLine, arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> bool:
    """Whether the line's last checked call had the same matrix. False if it is not checked."""
    global _spent
    key, start = (operation, line), time.perf_counter()
    if key not in _seen:  # most lines are in no loop, and need no checksum
        _seen.add(key)
        return False
    if _spent > _FREE_SECONDS + _SHARE * (start - _started):
        return False
    checksum = zlib.crc32(repr(keywords.get("options")).encode())
    try:
        for array in _matrix_arrays(arguments):
            checksum = zlib.crc32(array, checksum)
    except (AttributeError, BufferError, TypeError, ValueError):  # an unusual matrix
        return False
    finally:
        _spent += time.perf_counter() - start
    last, _last_checksums[key] = _last_checksums.get(key), checksum
    return checksum == last
