"""Holding Ctrl-C and `fork` back from the few steps that they would leave half done for good.

A package whose import was cut short may fail in every later import, and llvmlite's objects do not
survive an exception between two of its calls. A child that is forked in the middle of another
thread's step inherits that step's locks and pipes, with no thread to release them.
"""

# Unlike `signal`, no file of the program's can hide it.
import _signal as signal  # type: ignore[import-not-found]
import contextlib
import ctypes
import importlib
import os
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any

# The step might itself wait for a lock that another library has taken for the fork.
_LONGEST_WAIT_SECONDS = 20
# More than a `struct sigaction` takes on any system.
_ACTION_BYTES = 256

_gate = threading.RLock()
_threads_inside: set[int] = set()

if sys.platform == "win32":
    _get_action = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_int)(
        ("PyOS_getsig", ctypes.pythonapi)
    )
    _set_action = ctypes.PYFUNCTYPE(None, ctypes.c_int, ctypes.c_void_p)(
        ("PyOS_setsig", ctypes.pythonapi)
    )
else:
    _sigaction = ctypes.PyDLL(None).sigaction


def _set_python_handler(handler: Any) -> None:
    """Set Python's handler of Ctrl-C, but keep one from C, which `signal.signal` would replace."""
    if sys.platform == "win32":
        action = _get_action(signal.SIGINT)
        try:
            signal.signal(signal.SIGINT, handler)
        finally:
            _set_action(signal.SIGINT, action)
    else:
        action = ctypes.create_string_buffer(_ACTION_BYTES)
        _sigaction(signal.SIGINT, None, action)
        try:
            signal.signal(signal.SIGINT, handler)
        finally:
            _sigaction(signal.SIGINT, action, None)


@contextlib.contextmanager
def _holding_ctrl_c() -> Iterator[None]:
    handler, held = signal.getsignal(signal.SIGINT), list[Any]()
    if not callable(handler):
        yield
        return
    try:
        _set_python_handler(lambda *received: held.append(received))
    except ValueError:  # only the main thread is ever interrupted
        yield
        return
    try:
        yield
    finally:
        _set_python_handler(handler)
        if held:
            handler(*held[0])


def is_uninterrupted() -> bool:
    """Whether this thread is in such a step."""
    return threading.get_ident() in _threads_inside


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Deliver a Ctrl-C, and let another thread fork, only when the block ends."""
    if is_uninterrupted():
        yield
        return
    thread = threading.get_ident()
    with _holding_ctrl_c():
        with _gate:
            _threads_inside.add(thread)
        try:
            yield
        finally:
            _threads_inside.discard(thread)


def import_late(module: str) -> Any:
    """Import a module in the middle of the user's program."""
    with uninterrupted():
        return importlib.import_module(module)


def _before_fork() -> None:
    deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
    _gate.acquire()
    # A step that forks, as gevent's `subprocess` does, must not wait for another that does too.
    while _threads_inside and not is_uninterrupted() and time.monotonic() < deadline:
        time.sleep(0.001)


def _after_fork_in_child() -> None:
    global _gate
    _gate = threading.RLock()
    _threads_inside.intersection_update([threading.get_ident()])


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork,
        after_in_parent=lambda: _gate.release(),
        after_in_child=_after_fork_in_child,
    )
