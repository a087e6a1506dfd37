"""Long kernels that Ctrl-C can stop.

Python handles a signal only on its main thread, and not while that is in a kernel. So another
thread launches a long kernel, and the kernel watches a word that the waiting thread may set.
"""

import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The word's place in its array. Any value but 0 stops the kernel.
STOP = 0
INTERRUPTED = -1

# In the units of `threads.GRAIN`: some hundredths of a second.
_LONG_WORK = 50_000_000
# Windows delivers no signal during a wait without an end.
_WAIT_SECONDS = 0.1


def new_stop_word() -> NDArray[np.int64]:
    return np.zeros(1, np.int64)


def _launch(status: "Future[int]", call: Callable[[], int]) -> None:
    try:
        status.set_result(call())
    except BaseException as error:
        status.set_exception(error)


def launch_stoppable(
    work: float, words: NDArray[np.int64], kernel: Callable[..., int], *arguments: Any
) -> int:
    """Launch a kernel that watches `words[STOP]`. What it writes is undefined after a stop."""
    if work < _LONG_WORK or threading.current_thread() is not threading.main_thread():
        return kernel(*arguments)
    status: Future[int] = Future()
    call = partial(contextvars.copy_context().run, kernel, *arguments)
    # It keeps the arrays alive for as long as the kernel runs, so it must be no daemon.
    thread = threading.Thread(target=_launch, args=(status, call), name="tensorsmith kernel")
    try:
        try:
            thread.start()
        except RuntimeError:  # the system has no thread to spare, or Python is exiting
            return kernel(*arguments)
        while not status.done():
            wait([status], _WAIT_SECONDS)
    except BaseException:
        words[STOP] = INTERRUPTED
        raise
    thread.join()
    return status.result()
