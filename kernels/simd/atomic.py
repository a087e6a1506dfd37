"""Words of a span that several threads read and write at once."""

from typing import Any

from numba import types

from tensorsmith.kernels.runtime.codegen.numba_adapter import primitive
from tensorsmith.kernels.runtime.codegen.views import address


@primitive
def atomic_read(_: Any, words: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(address(context, builder, *arguments), "acquire", 8)

    return types.int64(words, types.int64), emit


def _modify(operation: str, words: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = address(context, builder, *arguments[:2])
        return builder.atomic_rmw(operation, word, arguments[2], "acq_rel")

    return types.int64(words, types.int64, types.int64), emit


@primitive
def atomic_exchange(_: Any, words: Any, at: Any, value: Any) -> Any:
    """Store a value, and give the one before."""
    return _modify("xchg", words)


@primitive
def atomic_add(_: Any, words: Any, at: Any, value: Any) -> Any:
    """Add a value, and give the one before."""
    return _modify("add", words)
