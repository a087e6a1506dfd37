"""Claims: empty files by which a process tells the others that it is having a kernel compiled.

A compiler renews the claims of its jobs until they are done, so those of one that was killed or
stopped soon lapse. A claim only saves work: the cache is safe without it.
"""

import contextlib
import os
import time

RENEWAL_SECONDS = 1
_LAPSE_SECONDS = 8


def take(claim: str | None) -> bool:
    """False if another process holds it. Where no file can be made, each process is on its own."""
    if claim is None:
        return True
    try:
        open(claim, "xb").close()
    except FileExistsError:
        try:
            if abs(time.time() - os.stat(claim).st_mtime) < _LAPSE_SECONDS:
                return False
        except FileNotFoundError:  # just released, so the kernel is probably there now
            return False
        renew(claim)
    except OSError:
        pass
    return True


def renew(claim: str | None) -> None:
    if claim is not None:
        with contextlib.suppress(OSError):
            os.utime(claim)


def release(claim: str | None) -> None:
    if claim is not None:
        with contextlib.suppress(OSError):
            os.unlink(claim)
