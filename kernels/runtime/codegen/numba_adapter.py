"""The adapter to Numba's private parts: its pipeline, its calling convention and `cgutils`.

Numba only types a function and writes it as LLVM instructions. Optimizing and linking are ours.
"""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, cast

import numba
from llvmlite import ir
from numba.core import cgutils, codegen, compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.extending import intrinsic

__all__ = ["cgutils"]

I8, I32, I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)
BYTES = I8.as_pointer()
target_context = cpu_target.target_context


class _Unoptimized(codegen.JITCodeLibrary):  # type: ignore[misc]
    """A library that skips Numba's optimizing and code generation, since helpers are inlined."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@contextlib.contextmanager
def compiling() -> Iterator[None]:
    """NUMBA_DISABLE_JIT, which users set to measure coverage, cannot apply to LLVM instructions."""
    with global_compiler_lock:
        previous, numba.config.DISABLE_JIT = numba.config.DISABLE_JIT, 0
        try:
            yield
        finally:
            numba.config.DISABLE_JIT = previous


def lower(
    function: Any, argument_types: Sequence[Any], return_type: Any = None, is_inlined: bool = False
) -> Any:
    """A function in LLVM instructions. Without a `return_type`, Numba infers it."""
    # No fastmath flags: they can lose a NaN. No reference counts: kernels do not allocate.
    flags = compiler.Flags()
    flags.error_model, flags.forceinline = "numpy", is_inlined
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    library = _Unoptimized(target_context.codegen(), function.__name__)
    contexts = cpu_target.typing_context, target_context
    arguments = tuple(argument_types)
    return compiler.compile_extra(*contexts, function, arguments, return_type, flags, {}, library)


def linked(lowered: Any, caller: Any) -> Any:
    """One LLVM module of a lowered function, of all that it calls, and of the module `caller`."""
    lowered.library.add_ir_module(caller)
    lowered.library.finalize()
    return lowered.library._final_module


def new_module() -> Any:
    return target_context.create_module("entry")


def call_helper(context: Any, builder: Any, lowered: Any, arguments: Sequence[Any]) -> Any:
    context.add_linking_libs([lowered.library])
    return context.call_internal(builder, lowered.fndesc, lowered.signature, arguments)


def call_kernel(builder: Any, lowered: Any, arguments: Sequence[Any]) -> tuple[Any, Any]:
    """Emit a call from outside Numba. Gives whether the kernel raised, and else its result."""
    status, result = target_context.call_internal_no_propagate(
        builder, lowered.fndesc, lowered.signature, arguments
    )
    return status.is_error, result


def own_arguments(builder: Any) -> list[Any]:
    """The arguments of the function being written, with each span as its two fields."""
    # Numba passes pointers for the result and for an exception ahead of the arguments.
    return list(builder.function.args[2:])


def call_again(builder: Any, function: Any, arguments: Sequence[Any]) -> tuple[Any, Any]:
    """As `call_kernel`, for the function being written and values like its `own_arguments`."""
    result, exception = (builder.alloca(pointer.type.pointee) for pointer in function.args[:2])
    code = builder.call(function, [result, exception, *arguments], attrs=("noinline",))
    return cgutils.is_not_null(builder, code), builder.load(result)


def emit_return(context: Any, builder: Any, status: Any) -> None:
    context.call_conv.return_value(builder, status)


def raise_if(context: Any, builder: Any, condition: Any) -> None:
    """Emit a failed bounds check, which Python sees as an IndexError."""
    with builder.if_then(condition, likely=False):
        context.call_conv.return_exc(builder)


def call_external(builder: Any, name: str, returns: Any, arguments: Sequence[Any]) -> Any:
    """Emit a call to a C function or an LLVM intrinsic."""
    signature = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def external_address(builder: Any, name: str) -> Any:
    """The address that the loader gives to a name."""
    return builder.module.globals.get(name) or ir.GlobalVariable(builder.module, I8, name)


def primitive(define: Callable[..., Any]) -> Callable[..., Any]:
    """Mark an operation written in LLVM instructions, as `numba.extending.intrinsic` takes it."""
    return cast(Callable[..., Any], intrinsic(prefer_literal=True)(define))
