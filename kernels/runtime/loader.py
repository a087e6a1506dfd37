"""Linking object code into this process, with LLVM alone."""

import functools

from tensorsmith.kernels.runtime import board, cpython, llvm, target, ulimits

_LINKING_MEGABYTES = 16
_addresses: dict[str, int] = {}


def symbols() -> dict[str, int]:
    return cpython.symbols() | {board.SYMBOL: board.ADDRESS}


@functools.cache
def _linker() -> int:
    return llvm.new_linker(target.machine_options(), symbols())


def load(code: bytes, symbol: str) -> int:
    """The address of a symbol, once the code that defines it is ready to run."""
    with llvm.in_use():
        if symbol not in _addresses:  # two threads may have asked for it at once
            ulimits.require_memory(_LINKING_MEGABYTES, "loading a kernel")
            _addresses[symbol] = llvm.link(_linker(), code, symbol)
    return _addresses[symbol]
