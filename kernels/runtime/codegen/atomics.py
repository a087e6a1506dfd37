"""Atomic operations on the job board, and the calls that threads wait with."""

from typing import Any

from llvmlite import ir
from numba import types

from tensorsmith.kernels.runtime import board, cpython, target
from tensorsmith.kernels.runtime.codegen.numba_adapter import (
    BYTES,
    I32,
    I64,
    call_again,
    call_external,
    cgutils,
    external_address,
    own_arguments,
    primitive,
    raise_if,
)

# The status of a chunk that failed a bounds check.
RAISED = 1 << 62
# The bits of x86's MXCSR that are settings. The rest report past events.
_MXCSR_SETTINGS = 0xFFC0


def board_word(builder: Any, index: Any) -> Any:
    """Emit the address of a word of the board."""
    words = builder.bitcast(external_address(builder, board.SYMBOL), I64.as_pointer())
    return builder.gep(words, [index])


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
    return _on_words(0, lambda b: b.zext(call_external(b, "tensorsmith_yield_core", I32, []), I64))


@primitive
def nanoseconds(_: Any) -> Any:
    """Python's monotonic clock, in the form that needs no GIL."""

    def call(builder: Any) -> Any:
        if cpython.CLOCK_RETURNS:
            return call_external(builder, cpython.CLOCK, I64, [])
        result = cgutils.alloca_once(builder, I64)
        call_external(builder, cpython.CLOCK, I32, [result])
        return builder.load(result)

    return _on_words(0, call)


@primitive
def thread_number(_: Any) -> Any:
    """The system's number for this thread."""
    return _on_words(0, lambda b: call_external(b, "PyThread_get_thread_native_id", I64, []))


def _emit_float_mode(builder: Any) -> Any:
    if target.host().is_arm:
        return call_external(builder, "llvm.aarch64.get.fpcr", I64, [])
    if not target.host().triple.startswith("x86"):
        return I64(0)
    word = cgutils.alloca_once(builder, I32)
    call_external(builder, "llvm.x86.sse.stmxcsr", ir.VoidType(), [word])
    return builder.zext(builder.and_(builder.load(word), I32(_MXCSR_SETTINGS)), I64)


@primitive
def float_mode(_: Any) -> Any:
    """How this thread rounds, and whether it flushes subnormal numbers to zero."""
    return _on_words(0, _emit_float_mode)


@primitive
def set_float_mode(_: Any, mode: Any) -> Any:
    def emit(builder: Any, mode: Any) -> None:
        with builder.if_then(builder.icmp_unsigned("!=", mode, _emit_float_mode(builder))):
            if target.host().is_arm:
                call_external(builder, "llvm.aarch64.set.fpcr", ir.VoidType(), [mode])
            elif target.host().triple.startswith("x86"):
                word = cgutils.alloca_once_value(builder, builder.trunc(mode, I32))
                call_external(builder, "llvm.x86.sse.ldmxcsr", ir.VoidType(), [word])

    return _on_words(1, emit)


def emit_c_function(builder: Any, count: int, arguments_from: Any) -> Any:
    """Emit the address of a C function of `count` integers that calls the enclosing kernel."""
    kernel, signature = builder.function, ir.FunctionType(I64, [I64] * count)
    # Not "name.2", which LLVM's linker may take for a function that it has to rename.
    function = ir.Function(builder.module, signature, f"{kernel.name}_of_{count}")
    inner = ir.IRBuilder(function.append_basic_block())
    raised, status = call_again(inner, kernel, arguments_from(inner, *function.args))
    inner.ret(inner.select(raised, I64(RAISED), status))
    return builder.ptrtoint(function, I64)


@primitive
def own_address(_: Any, count: Any) -> Any:
    """This kernel as a C function of its first `count` arguments. The others are then zero."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zeros = [I64(0)] * (len(own_arguments(builder)) - count.literal_value)
        return emit_c_function(builder, count.literal_value, lambda _, *given: [*given, *zeros])

    return types.int64(count), emit


def emit_call(builder: Any, function: Any, *arguments: Any) -> Any:
    """Emit a call to the C function of 64-bit integers at the address `function`."""
    pointer = ir.FunctionType(I64, [I64] * len(arguments)).as_pointer()
    return builder.call(builder.inttoptr(function, pointer), arguments)


@primitive
def launch(_: Any, function: Any, arguments: Any, task: Any) -> Any:
    """Run a kernel as `my_share` has saved it, and give its status."""

    def emit(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        address, saved, word = operands
        status = cgutils.alloca_once(builder, I64)
        is_whole = cgutils.is_not_null(builder, builder.and_(word, I64(board.WHOLE_JOB)))
        with builder.if_else(is_whole) as (shared, alone):
            with shared:
                post = builder.load(board_word(builder, I64(board.POST)))
                builder.store(emit_call(builder, post, I64(0), *operands), status)
            with alone:
                builder.store(emit_call(builder, address, saved, word), status)
        if target.BOUNDS_CHECKED:
            has_raised = builder.icmp_unsigned(">=", builder.load(status), I64(RAISED))
            raise_if(context, builder, has_raised)
        return builder.load(status)

    return types.int64(types.int64, types.int64, types.int64), emit


@primitive
def call(_: Any, function: Any, first: Any, second: Any) -> Any:
    return _on_words(3, emit_call)
