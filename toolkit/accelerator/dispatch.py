"""Trying a large call on our kernels, or finding the reason why not."""

import contextvars
import functools
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tensorsmith.accelerator.operation import Declined, Operation
from tensorsmith.accelerator.tally import COMPILING, SERVED
from tensorsmith.core import events
from tensorsmith.core.checks import BrokenIndexError, CallersError, TooLargeError, UnsuitableError
from tensorsmith.core.lazy_module import LazyModule
from tensorsmith.kernels.runtime import thread_count

if TYPE_CHECKING:
    from tensorsmith import catalog
    from tensorsmith.kernels.runtime import compiling, ulimits
else:
    catalog = LazyModule("tensorsmith.catalog")
    compiling = LazyModule("tensorsmith.kernels.runtime.compiling")
    ulimits = LazyModule("tensorsmith.kernels.runtime.ulimits")

ALONE = "no gain on one thread"
NO_MEMORY = "too little memory"
UNAVAILABLE = "the kernels are not available"
# What arguments may raise that are not as SciPy wants them, or that only it understands. The list
# is short, since an exception from a signal's handler must reach the program.
UNSUITED = ArithmeticError, AttributeError, IndexError, TypeError, ValueError
# LLVM takes a fifth of this, which a program under `ulimit -v` may need for itself.
_LEAST_MEGABYTES = 1024

# For a served function whose result makes calls of its own later.
mode_of_call = contextvars.ContextVar("mode_of_call", default="on")


def _threads_of_a_worker() -> int | None:
    """Its share of the cores, in a process of a pool that sets no limit on threads itself."""
    multiprocessing = sys.modules.get("multiprocessing.process")
    is_child = multiprocessing is not None and multiprocessing.parent_process() is not None
    if not (is_child or "xdist" in sys.modules) or thread_count.is_stated():
        return None
    if is_child:  # it cannot tell how many its pool has
        return 1
    workers = os.environ.get("PYTEST_XDIST_WORKER_COUNT")
    return max(1, thread_count.current() // int(workers)) if workers else None


@functools.cache
def _require_room_for_llvm() -> None:
    ulimits.require_memory(_LEAST_MEGABYTES, "the accelerator")


def _start_or_wait(
    operation: Operation, arguments: tuple[Any, ...], keywords: dict[str, Any], form: Any
) -> None:
    """Handle a missing kernel: let the call wait only if SciPy would take longer than that."""
    needed = list(operation.kernels(*arguments, **keywords))
    if thread_count.current() > 1:
        needed = [*catalog.forms("threads"), *needed]
    others = compiling.missing_among(needed)
    count = len({form.name, *(other.name for other in others)})
    if operation.gain.scipy_seconds(*arguments, **keywords) <= compiling.seconds_to_compile(count):
        compiling.start_and_refuse(form, others)
    compiling.share_with_background([other for other in others if other.name != form.name])


def _call(
    operation: Operation, mode: str, arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> Any:
    _require_room_for_llvm()
    handler: Callable[[Any], None] | None = None
    if mode == "on":
        handler = functools.partial(_start_or_wait, operation, arguments, keywords)
    function, token = operation.function, compiling.on_missing.set(handler)
    mode_token = mode_of_call.set(mode)
    try:
        if events.listeners and events.outermost():
            return events.record(operation.name, operation.cost, function, *arguments, **keywords)
        return function(*arguments, **keywords)
    finally:
        mode_of_call.reset(mode_token)
        compiling.on_missing.reset(token)


def _reason_for(error: Exception) -> str | None:
    """The reason to leave a call to SciPy, or None if the error must reach the program."""
    if isinstance(error, Declined):
        return str(error)
    if isinstance(error, TooLargeError | MemoryError):
        return NO_MEMORY
    if isinstance(error, UnsuitableError):
        return str(error)
    # These two are what a signal's handler raises for a limit on time, or to stop.
    if isinstance(error, TimeoutError | InterruptedError):
        return None
    if isinstance(error, ImportError | OSError):
        return f"{UNAVAILABLE}: {getattr(error, 'strerror', None) or error}"
    # An IndexError is a failed bounds check of a kernel's.
    if isinstance(error, BrokenIndexError | IndexError):
        return None
    if isinstance(error, UNSUITED):
        return f"unusual arguments ({type(error).__name__})"
    if isinstance(error, compiling.NotReadyError):
        return COMPILING
    return f"{UNAVAILABLE}: {error}" if isinstance(error, compiling.CompilerError) else None


def attempt(
    operation: Operation, size: int, mode: str, arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> tuple[Any, str]:
    """Try a call on our kernels, and return its result and SERVED.

    If it is not served, return the `then` of a `Declined`, if any, and the reason.

    `mode` is a value of TENSORSMITH.
    """
    try:
        share = _threads_of_a_worker()
        is_alone = (share or thread_count.current()) == 1
        if (
            is_alone
            and mode != "always"
            and not operation.gain.holds_alone(size, arguments, keywords)
        ):
            return None, ALONE
        if share is None:
            return _call(operation, mode, arguments, keywords), SERVED
        with thread_count.using(share):
            return _call(operation, mode, arguments, keywords), SERVED
    except CallersError as carrier:
        callers = carrier.__cause__ or carrier
    except Exception as error:
        if (reason := _reason_for(error)) is None:
            raise
        return error.then if isinstance(error, Declined) else None, reason
    raise callers  # out here, the carrier does not become its context
