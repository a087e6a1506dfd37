"""Atomic operations on the job board, and the calls that threads wait with.

The board is one block of 64-bit words that lives as long as the process.
"""

import ctypes
import sys
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from tensorsmith.kernels.compiler import export_symbol, primitive
from tensorsmith.kernels.span import BYTES, I32, I64, call_external

_BOARD_SYMBOL = "tensorsmith_job_board"
_YIELD_SYMBOL = "tensorsmith_yield_core"
_PAGE = 4096

if sys.platform == "win32":
    _system_yield = ctypes.windll.kernel32.SwitchToThread
else:
    _system_yield = ctypes.CDLL(None).sched_yield
export_symbol(_YIELD_SYMBOL, ctypes.cast(_system_yield, ctypes.c_void_p).value or 0)


def allocate_board(words: int) -> "ctypes.Array[ctypes.c_int64]":
    """Make the board. It is never freed, since workers may read it while Python shuts down."""
    prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t)
    start = prototype(("PyMem_RawCalloc", ctypes.pythonapi))(1, 8 * words + _PAGE)
    start += -start % _PAGE
    export_symbol(_BOARD_SYMBOL, start)
    return (ctypes.c_int64 * words).from_address(start)


def new_held_lock() -> int:
    """The address of one of Python's own locks, which work without the GIL on every system."""
    allocate = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThread_allocate_lock", ctypes.pythonapi))
    prototype = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int)
    lock: int = allocate()
    prototype(("PyThread_acquire_lock", ctypes.pythonapi))(lock, 1)
    return lock


def board_word(builder: Any, index: Any) -> Any:
    """Emit the address of a word of the board."""
    board = builder.module.globals.get(_BOARD_SYMBOL)
    if board is None:
        board = ir.GlobalVariable(builder.module, ir.ArrayType(I64, 0), _BOARD_SYMBOL)
    return builder.gep(board, [I64(0), index])


def _on_words(count: int, operation: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = operation(builder, *arguments)
        return result if result is not None else I64(0)

    return types.int64(*[types.int64] * count), emit


def _modify(operation: str) -> Any:
    return _on_words(
        2, lambda b, index, value: b.atomic_rmw(operation, board_word(b, index), value, "seq_cst")
    )


@primitive
def read(_: Any, index: Any) -> Any:
    return _on_words(1, lambda b, index: b.load_atomic(board_word(b, index), "seq_cst", 8))


@primitive
def exchange(_: Any, index: Any, value: Any) -> Any:
    return _modify("xchg")


@primitive
def fetch_add(_: Any, index: Any, value: Any) -> Any:
    return _modify("add")


@primitive
def fetch_or(_: Any, index: Any, value: Any) -> Any:
    return _modify("or")


@primitive
def replace(_: Any, index: Any, expected: Any, value: Any) -> Any:
    """Store `value` if the word holds `expected`, and return 1 if it did."""

    def swap(builder: Any, index: Any, expected: Any, value: Any) -> Any:
        outcome = builder.cmpxchg(board_word(builder, index), expected, value, "seq_cst")
        return builder.zext(builder.extract_value(outcome, 1), I64)

    return _on_words(3, swap)


@primitive
def acquire(_: Any, lock: Any) -> Any:
    def call(builder: Any, lock: Any) -> None:
        call_external(
            builder, "PyThread_acquire_lock", I32, [builder.inttoptr(lock, BYTES), I32(1)]
        )

    return _on_words(1, call)


@primitive
def release(_: Any, lock: Any) -> Any:
    def call(builder: Any, lock: Any) -> None:
        call_external(
            builder, "PyThread_release_lock", ir.VoidType(), [builder.inttoptr(lock, BYTES)]
        )

    return _on_words(1, call)


@primitive
def yield_core(_: Any) -> Any:
    """Let any other runnable thread have this core."""
    return _on_words(0, lambda b: b.zext(call_external(b, _YIELD_SYMBOL, I32, []), I64))


@primitive
def nanoseconds(_: Any) -> Any:
    """Python's monotonic clock, in the form that needs no GIL."""

    def call(builder: Any) -> Any:
        if sys.version_info < (3, 13):
            return call_external(builder, "_PyTime_GetPerfCounter", I64, [])
        result = cgutils.alloca_once(builder, I64)
        call_external(builder, "PyTime_PerfCounterRaw", I32, [result])
        return builder.load(result)

    return _on_words(0, call)


def emit_call(builder: Any, function: Any, *arguments: Any) -> Any:
    """Emit a call to the C function of 64-bit integers at the address `function`."""
    pointer = ir.FunctionType(I64, [I64] * len(arguments)).as_pointer()
    return builder.call(builder.inttoptr(function, pointer), arguments)


@primitive
def call(_: Any, function: Any, first: Any, second: Any) -> Any:
    return _on_words(3, emit_call)
