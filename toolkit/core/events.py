"""Telling the recorder about public operations. While nothing records, that costs one test."""

import functools
import os
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple, ParamSpec, TypeVar

from tensorsmith.kernels.compiler import seconds_compiling

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Call(NamedTuple):
    name: str
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]
    result: Any
    # By `time.perf_counter_ns`.
    start: int
    end: int
    # The part of that time spent on compiling or loading kernels.
    compiling: int


class _Thread(threading.local):
    in_operation = False


listeners: list[Callable[[Call], None]] = []
_thread = _Thread()
# A child would record for nobody, and may have inherited a listener's lock held.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=listeners.clear)


def outermost() -> bool:
    """Whether this thread is in no recorded operation. One within another is part of that one."""
    return not _thread.in_operation


def record(
    name: str, function: Callable[..., Result], /, *arguments: Any, **keywords: Any
) -> Result:
    """Make a call and tell the listeners.

    An operation too short for `recorded` starts with `if listeners and outermost():`, and then
    calls itself through this.
    """
    _thread.in_operation = True
    try:
        before, start = seconds_compiling(), time.perf_counter_ns()
        result = function(*arguments, **keywords)
        end, compiling = time.perf_counter_ns(), int(1e9 * (seconds_compiling() - before))
        for listener in listeners[:]:
            listener(Call(name, function, arguments, keywords, result, start, end, compiling))
        return result
    finally:
        _thread.in_operation = False


def recorded(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Mark a public operation."""

    @functools.wraps(function)
    def operation(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        if listeners and outermost():
            return record(function.__name__, function, *arguments, **keywords)
        return function(*arguments, **keywords)

    return operation
