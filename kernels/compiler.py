"""Compile options and the disk cache, for every kernel.

Numba's cache misses edits to helpers in other files, ignores the bounds flag, and can be
poisoned by processes that compile different signatures of one function at once. So each
signature is compiled from its own clone of the function, whose name (and therefore cache file)
holds a digest of the signature, all kernel sources, the flag and the processor.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import threading
import time
import typing
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import llvmlite.binding as llvm
import numba
from numba import types
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])

BOUNDS_CHECKED = bool(numba.config.BOUNDSCHECK)

# No fastmath flags: they can lose a NaN. No reference counts: kernels do not allocate.
_OPTIONS = {"error_model": "numpy", "_nrt": False}
_durations: list[float] = []
_DAMAGED = (OSError, EOFError, pickle.UnpicklingError)

# A child forked in the middle of a compile would inherit Numba's lock, held for ever.
compile_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=compile_lock.acquire,
        after_in_parent=compile_lock.release,
        after_in_child=compile_lock.release,
    )


def _digest_of_sources() -> str:
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


# Taken at import, so that an upgrade under a running process cannot label old code as new.
_SOURCES = _digest_of_sources()


@functools.cache
def target_features() -> frozenset[str]:
    """The instruction set extensions that kernels are compiled for, by LLVM's names."""
    _, _, features = cpu_target.target_context.codegen().magic_tuple()
    return frozenset(name[1:] for name in features.split(",") if name.startswith("+"))


def _clone(function: Any, signature: Any) -> FunctionType:
    target = cpu_target.target_context.codegen().magic_tuple()
    identity = (_SOURCES, str(signature), BOUNDS_CHECKED, numba.__version__, target)
    clone = FunctionType(function.__code__, function.__globals__, function.__name__)
    clone.__qualname__ += "_" + hashlib.sha256(repr(identity).encode()).hexdigest()[:24]
    return clone


@contextlib.contextmanager
def _jit_enabled() -> Iterator[None]:
    """NUMBA_DISABLE_JIT, which users set to measure coverage, cannot apply to LLVM instructions."""
    with compile_lock, global_compiler_lock:
        previous, numba.config.DISABLE_JIT = numba.config.DISABLE_JIT, 0
        try:
            yield
        finally:
            numba.config.DISABLE_JIT = previous


def _open_cache(function: Any) -> Any:
    try:
        return FunctionCache(function)
    except RuntimeError:  # no cache folder is writable
        return None


def can_cache() -> bool:
    """Whether compiled kernels outlast this process."""
    return _open_cache(can_cache) is not None


def seconds_compiling() -> float:
    """The time that this process has spent compiling or loading kernels, for timers to deduct."""
    return sum(_durations)


def _compile(function: Any, signature: Any, *, callable_from_c: bool = False) -> Any:
    start = time.perf_counter()
    compiled = _load_or_compile(function, signature, callable_from_c)
    _durations.append(time.perf_counter() - start)
    return compiled


def _load_or_compile(function: Any, signature: Any, callable_from_c: bool) -> Any:
    """Numba's compile result, from the disk cache where there is a usable one."""
    clone, context = _clone(function, signature), cpu_target.target_context
    with _jit_enabled():
        if (cache := _open_cache(clone)) is not None:
            # The public `load_overload` first imports all that compiling needs, which doubles
            # the start-up time of a script. Running needs only the runtime's symbols.
            rtsys.initialize(context)
            with contextlib.suppress(*_DAMAGED):
                if (compiled := cache._load_overload(signature, context)) is not None:
                    return compiled
        options = {**_OPTIONS, "nogil": True, "no_cfunc_wrapper": not callable_from_c}
        dispatcher = numba.njit(**options)(clone)
        dispatcher.compile(signature)
        (compiled,) = dispatcher.overloads.values()
        if cache is not None:
            with contextlib.suppress(OSError):  # a full disk only costs the next run a compile
                cache.flush()
                cache.save_overload(signature, compiled)
        return compiled


class Parameter(typing.NamedTuple):
    """The annotation of a kernel argument: `Annotated[..., Parameter(variable, numba_type)]`.

    Arguments that name the same variable share one entry of the kernel's key, which
    `numba_type` turns into the argument's type. A variable of None takes no entry.
    """

    variable: str | None
    numba_type: Callable[[Any], Any]


def constant(variable: str) -> Parameter:
    """An integer that is compiled in. It is given in the key, and again as the argument."""
    return Parameter(variable, types.IntegerLiteral)


Lanes = typing.Annotated[int, constant("lanes")]
_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}


class Kernel(dict[Any, Callable[..., int]]):
    """The compiled forms of one function, made on demand: `kernel[key](task, *arguments)`.

    The key gives a dtype (or a constant) for each variable in the function's annotations, in
    order of first use. Calls skip Numba's dispatcher, which would cost more than a small product.
    """

    def __init__(self, function: Callable[..., int]) -> None:
        self.function = function
        self.compiled: dict[Any, Any] = {}

    def __missing__(self, key: Any) -> Callable[..., int]:
        signature = types.int64(*self._argument_types(key if isinstance(key, tuple) else (key,)))
        with compile_lock:
            if signature not in self.compiled:
                self.compiled[signature] = _compile(self.function, signature)
            self[key] = self.compiled[signature].entry_point
        return self[key]

    def _argument_types(self, key: tuple[Any, ...]) -> list[Any]:
        hints = [hint for name, hint in self.function.__annotations__.items() if name != "return"]
        parameters = [
            hint.__metadata__[0] if hasattr(hint, "__metadata__") else _SCALARS[hint]
            for hint in hints
        ]
        variables = dict.fromkeys(
            p.variable for p in parameters if isinstance(p, Parameter) and p.variable
        )
        bound: dict[str | None, Any] = dict(zip(variables, key, strict=True))
        return [
            p.numba_type(bound.get(p.variable)) if isinstance(p, Parameter) else p
            for p in parameters
        ]


def kernel(function: Callable[..., int]) -> Kernel:
    """Mark a function that Python calls. It runs without the GIL and returns a status."""
    return Kernel(function)


def helper(function: Function) -> Function:
    """Mark a function that only kernels call. It is inlined into them."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    with _jit_enabled():
        return cast(Function, numba.njit(**_OPTIONS, **options)(function))


def primitive(define: Callable[..., Any]) -> Callable[..., Any]:
    """Mark an operation written in LLVM instructions, as `numba.extending.intrinsic` takes it."""
    return cast(Callable[..., Any], intrinsic(prefer_literal=True)(define))


@functools.cache
def c_function(function: Callable[..., int]) -> tuple[Callable[..., int], int]:
    """Compile a function of 64-bit integers: its entry for Python, and its address for kernels."""
    signature = types.int64(*[types.int64] * function.__code__.co_argcount)
    compiled = _compile(function, signature, callable_from_c=True)
    name = compiled.fndesc.llvm_cfunc_wrapper_name
    return compiled.entry_point, compiled.library.get_pointer_to_function(name)


def export_symbol(name: str, address: int) -> None:
    """Let kernels refer to memory by name. Unlike an address, a name can be cached."""
    llvm.add_symbol(name, address)
