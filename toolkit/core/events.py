"""Telling the recorder about public operations. While nothing records, that costs one test."""

import functools
import math
import os
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, ParamSpec, TypeVar

from tensorsmith.core.checks import DType, Shape
from tensorsmith.kernels.runtime.stopwatch import seconds_compiling

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Described(NamedTuple):
    """An operand that is neither an array nor a sparse matrix. `form` says what it is."""

    dtype: DType
    shape: Shape
    form: str
    nbytes: int


class Cost(NamedTuple):
    """What a call worked on, and what that took.

    An operand or a result is an array, a sparse matrix, a `Layout` or `Described`. A multiply-add
    is two `flops`. By default `nbytes` is those of the operands and the result together.
    """

    operands: Sequence[object]
    result: object
    flops: int = 0
    nbytes: int | None = None


UNKNOWN = -1
# Takes an operation's result, and then the arguments that it was called with.
CostOf = Callable[..., Cost]


def moves_x(result: object, x: object, *_: object, **__: object) -> Cost:
    """The cost of an operation that only moves its argument `x` into its result."""
    return Cost([x], result)


class Call(NamedTuple):
    name: str
    cost: Cost
    # By `time.perf_counter_ns`.
    start: int
    end: int
    # The part of that time spent on compiling or loading kernels.
    compiling: int


class _Thread(threading.local):
    in_operation = False


# When an accelerator was last on, by `time.perf_counter_ns`. It is infinite while one is.
accelerated_until = -math.inf
listeners: list[Callable[[Call], None]] = []
_thread = _Thread()
# A child would record for nobody, and may have inherited a listener's lock held.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=listeners.clear)


def outermost() -> bool:
    """Whether this thread is in no recorded operation. One within another is part of that one."""
    return not _thread.in_operation


def join_operation() -> None:
    """Count all that this thread does as part of the operation that started it."""
    _thread.in_operation = True


def record(
    name: str, cost: CostOf, function: Callable[..., Result], /, *arguments: Any, **keywords: Any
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
        call = Call(name, cost(result, *arguments, **keywords), start, end, compiling)
        for listener in listeners[:]:
            listener(call)
        return result
    finally:
        _thread.in_operation = False


def recorded(cost: CostOf) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """Mark a public operation, and state its cost."""

    def mark(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        @functools.wraps(function)
        def operation(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
            if listeners and outermost():
                return record(function.__name__, cost, function, *arguments, **keywords)
            return function(*arguments, **keywords)

        return operation

    return mark
