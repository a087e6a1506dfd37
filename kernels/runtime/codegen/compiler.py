"""Compiling one form of a kernel to object code that needs nothing of Numba to run."""

import functools
import inspect
from collections.abc import Callable
from types import FunctionType
from typing import Any

from llvmlite import binding
from numba import types

from tensorsmith.kernels.runtime import loader, target
from tensorsmith.kernels.runtime.codegen import numba_adapter
from tensorsmith.kernels.runtime.codegen.entry import entry_module
from tensorsmith.kernels.runtime.codegen.views import numba_type
from tensorsmith.kernels.runtime.deferred import Deferred
from tensorsmith.kernels.runtime.signature import Signature

# What the loader finds in every process, beside its own symbols.
_C_LIBRARY = {"hypot", "hypotf", "_hypot", "_hypotf"}


def _resolved(function: Any) -> Any:
    """A copy of a function that sees the real thing for each `Deferred` that it names."""
    names = dict(function.__globals__)
    for name in function.__code__.co_names:
        if isinstance(names.get(name), Deferred):
            names[name] = names[name].load()
    return FunctionType(function.__code__, names, function.__name__)


def as_primitive(function: Callable[..., Any], is_inlined: bool) -> Callable[..., Any]:
    """The primitive by which kernels call a helper."""
    lower = functools.cache(
        functools.partial(numba_adapter.lower, _resolved(function), is_inlined=is_inlined)
    )

    def define(_: Any, *given: Any) -> Any:
        lowered = lower(tuple(map(types.unliteral, given)))

        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return numba_adapter.call_helper(context, builder, lowered, arguments)

        return lowered.signature, emit

    context = inspect.Parameter("_context", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    parameters = [context, *inspect.signature(function).parameters.values()]
    vars(define)["__signature__"], define.__name__ = (
        inspect.Signature(parameters),
        function.__name__,
    )
    return numba_adapter.primitive(define)


def _machine() -> Any:
    triple, *options = target.machine_options()
    return binding.Target.from_triple(triple).create_target_machine(*options, jit=True)


def optimized(body: Callable[..., int], signature: Signature, name: str) -> Any:
    """The LLVM module of a kernel, which exports only the `PyMethodDef` called `name`."""
    with numba_adapter.compiling():
        lowered = numba_adapter.lower(_resolved(body), [*map(numba_type, signature)], types.int64)
        module = numba_adapter.linked(lowered, entry_module(lowered, signature, name))
    for each in (*module.functions, *module.global_variables):
        if not each.is_declaration and each.name != name:
            each.linkage = "internal"
    module.get_function(lowered.fndesc.mangled_name).add_function_attribute("noinline")

    machine = _machine()
    options = binding.create_pipeline_tuning_options(speed_level=3)
    options.loop_vectorization, options.slp_vectorization = True, False
    # Each function is simplified before helpers are inlined, which gives tighter loops.
    for function in module.functions:
        if not function.is_declaration:
            passes = binding.create_pass_builder(machine, options)
            passes.getFunctionPassManager().run(function, passes)
    passes = binding.create_pass_builder(machine, options)
    passes.getModulePassManager().run(module, passes)
    return module


def object_code(body: Callable[..., int], signature: Signature, name: str) -> bytes:
    module = optimized(body, signature, name)
    known = _C_LIBRARY | set(loader.symbols())
    # The linker would end the process over a symbol that it cannot find.
    for each in (*module.functions, *module.global_variables):
        if each.is_declaration and each.name not in known and not each.name.startswith("llvm."):
            raise RuntimeError(
                f"the kernel {body.__name__} needs {each.name}, which only Numba has"
            )
    return bytes(_machine().emit_object(module))
