"""One line on standard error for input that cannot be used."""

import sys

from tensorsmith.core.text import printable

REFUSALS = (ValueError, TypeError, OSError, MemoryError)


def complain(error: BaseException, file: str | None = None) -> None:
    message = str(error) or "out of memory"
    if isinstance(error, OSError) and error.filename is not None:
        message = f"{error.filename}: {error.strerror}"
    elif file is not None:
        message = f"{file}: {message}"
    print(f"tensorsmith: {printable(message)}", file=sys.stderr)
