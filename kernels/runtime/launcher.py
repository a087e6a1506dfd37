"""`@kernel`: from a function's annotations to the one way of calling it.

Each compiled form of a kernel checks its arguments in machine code, and passes a call that is not
its own to the form before it. A call that none takes reaches `Kernel.resolve`, which refuses it or
adds the form that it needs. So a call costs no Python beyond the first of its kind.
"""

import functools
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

from tensorsmith.kernels.runtime import compiling, cpython, loader, stopwatch
from tensorsmith.kernels.runtime.deferred import Deferred, codegen
from tensorsmith.kernels.runtime.signature import Signature, signature_of

Function = TypeVar("Function", bound=Callable[..., Any])

# Each form in the chain costs a later one's calls some nanoseconds and a level of recursion.
_LONGEST_CHAIN = 12

# By thread: what takes its launches while `replay.py` records them.
recorders: dict[int, Callable[..., int]] = {}


class Kernel:
    def __init__(self, body: Callable[..., int]) -> None:
        self.body, self.forms = body, dict[Signature, int]()
        self.first: Callable[..., int] = self.resolve
        self._chained = 0

    def resolve(self, *arguments: Any) -> int:
        signature = signature_of(self.body.__annotations__, arguments)
        if signature not in self.forms:
            self.forms[signature] = self._load(signature)
        following = self.first if self._chained % _LONGEST_CHAIN else self.resolve
        form = self.first = cpython.builtin_function(self.forms[signature], following)
        self._chained += 1
        return form(*arguments)

    def _load(self, signature: Signature) -> int:
        start = time.perf_counter()
        form = compiling.form_of(self.body, signature)
        address = loader.load(compiling.object_code(form), form.name)
        stopwatch.add(time.perf_counter() - start)
        return address


def kernel(body: Callable[..., int]) -> Callable[..., int]:
    """Replace a function with its launcher. It runs without the GIL, and returns a status."""
    compiled = Kernel(body)
    can_be_recorded = "my_share" in body.__code__.co_names

    @functools.wraps(body)
    def launch(*arguments: Any) -> int:
        if recorders and can_be_recorded and (record := recorders.get(threading.get_ident())):
            return record(compiled.first, *arguments)
        return compiled.first(*arguments)

    return launch


def _callable_by_kernels(function: Callable[..., Any], is_inlined: bool) -> Deferred:
    return Deferred(functools.cache(lambda: codegen("compiler").as_primitive(function, is_inlined)))


def helper(function: Function) -> Function:
    """Mark a function that only kernels call. It is inlined into them."""
    return cast(Function, _callable_by_kernels(function, is_inlined=True))


def routine(function: Function) -> Function:
    """A helper that is not inlined, since it is long and called from several places."""
    return cast(Function, _callable_by_kernels(function, is_inlined=False))


my_share: Any = Deferred(lambda: codegen("share").my_share)
