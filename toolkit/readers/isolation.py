"""Running a library in a child process, since a damaged file can crash it or make it spin for ever.

One changed byte does that to HDF5, and to SciPy's reader of `.mat` files.
"""

import contextlib
import functools
import importlib
import signal
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from tensorsmith.core import memory
from tensorsmith.core.checks import Array
from tensorsmith.core.text import format_bytes
from tensorsmith.kernels.runtime import children, ulimits
from tensorsmith.readers.kinds import damaged

# A dense matrix, or a sparse one's format, shape and arrays, none of them checked yet.
Stored = Array | tuple[str, tuple[int, int], dict[str, Any]]
Loader = Callable[[str, str, str | None, "Allowance"], Stored]

# Processor time, so that a slow disk or a busy machine costs none of it.
_SECONDS_A_STEP, _SLOWEST_BYTES_A_SECOND = 2.0, 2e6


class Allowance(NamedTuple):
    """What a library may take. Where it has to run in the user's process, nothing is enforced."""

    nbytes: int
    is_in_child: bool

    def begin_step(self, nbytes: int = 0) -> None:
        """Give the child time to unpack so many bytes, after which the system ends it."""
        self._set_timer(_SECONDS_A_STEP + nbytes / _SLOWEST_BYTES_A_SECOND)

    def end(self) -> None:
        self._set_timer(0)

    def _set_timer(self, seconds: float) -> None:
        if self.is_in_child and sys.platform != "win32":
            signal.signal(signal.SIGPROF, signal.SIG_DFL)
            signal.setitimer(signal.ITIMER_PROF, seconds)


def _loader(name: str) -> Loader:
    module, _, function = name.partition(":")
    loader: Loader = getattr(importlib.import_module(module), function)
    return loader


def _guarded(
    loader: str, arguments: tuple[str, str, str | None], allowance: Allowance
) -> Stored | ValueError:
    load = _loader(loader)
    limit = ulimits.at_most(allowance.nbytes) if allowance.is_in_child else contextlib.nullcontext()
    try:
        with limit:
            allowance.begin_step()
            return load(*arguments, allowance)
    except ValueError as error:
        return ValueError(str(error))
    except MemoryError:
        return ValueError(
            f"it states arrays that need more than {format_bytes(allowance.nbytes)}, which is half "
            "of the free memory"
        )
    except Exception as error:  # which kind a damaged file brings is not documented
        return ValueError(damaged(error))
    finally:
        allowance.end()


def _try_import(loader: str) -> None:
    _loader(loader)


def isolated(loader: str, path: str, file_name: str, wanted: str | None) -> Stored:
    """What a loader, named as "module:function", finds in a file.

    It may take half of the free memory, since its result is held twice on the way here.
    """
    nbytes = max(memory.available_bytes() // 2, memory.ALWAYS_FITS)
    job = functools.partial(_guarded, loader, (path, file_name, wanted))
    try:
        children.call(functools.partial(_try_import, loader))
    except children.NoChildError:  # as in a frozen application
        outcome = job(Allowance(nbytes, is_in_child=False))
    else:
        try:
            outcome = children.call(functools.partial(job, Allowance(nbytes, is_in_child=True)))
        except children.NoChildError:
            outcome = ValueError(damaged("the library that reads it crashed, or did not finish"))
    if isinstance(outcome, ValueError):
        raise outcome
    return outcome
