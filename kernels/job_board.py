"""The native half of the threads: how a kernel's chunks reach the workers.

A kernel starts with `chunk, chunks, slot = my_share(task)`, which works like `fork`. Called with
a whole job, it posts the kernel on the board and has it called once for each chunk, by the
caller (slot 0) and the workers alike; then it returns their combined status from the kernel.

Each slot owns a run of chunks, so repeated calls find their data in the same core's cache. A
thread that has finished its own run takes from the others', and the caller waits only for chunks
already started. A stalled worker therefore costs little, and a missing one nothing.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from tensorsmith.kernels import atomics
from tensorsmith.kernels.atomics import (
    acquire,
    call,
    exchange,
    fetch_add,
    fetch_or,
    nanoseconds,
    read,
    release,
    replace,
    yield_core,
)
from tensorsmith.kernels.compiler import BOUNDS_CHECKED, c_function, helper, primitive
from tensorsmith.kernels.span import I64
from tensorsmith.kernels.threads import FIELD, FIELD_BITS, MAX_THREADS, WHOLE_JOB

# Words that different threads write lie 128 bytes apart, a pair of cache lines.
_STRIDE = 16
_ATTEND, _FUNCTION, _ARGUMENTS, _TASK = range(4)
_TAKEN, _PENDING, _STATUS = _STRIDE, 2 * _STRIDE, 2 * _STRIDE + 1
# For each slot: its team's size and its chunks left in one word, a sleep flag and a lock.
_LEFT, _ASLEEP, _LOCK = range(3 * _STRIDE, 3 * _STRIDE + 3)
# Long enough to catch a loop's next product, since waking a thread takes half of it.
_SPIN_NANOSECONDS = 100_000
# A worker that yields to a thread that never does (BLAS's spin so) loses the core for a whole time
# slice, while one that sleeps gets it back when woken. So after such a loss it only sleeps a while.
_LOST_NANOSECONDS, _CROWDED_NANOSECONDS = 500_000, 100_000_000
# The caller holds on for longer than a time slice: the system would fill its idle core with one of
# BLAS's threads, and the caller's next dot product would then wait on that thread.
_CALLER_NANOSECONDS = 8_000_000
_RAISED = 1 << 62

_board = atomics.allocate_board(_STRIDE * (3 + MAX_THREADS))


@helper
def _wake(slot: int) -> None:
    if read(_ASLEEP + slot * _STRIDE) and exchange(_ASLEEP + slot * _STRIDE, 0):
        release(read(_LOCK + slot * _STRIDE))


def _attend(slot: int, function: int, arguments: int, task: int) -> int:
    """In slot 0, post a job and return its status when done. In any other, serve for ever."""
    chunks, team = task & FIELD, (task >> 2 * FIELD_BITS) & FIELD
    if slot == 0:
        if exchange(_TAKEN, 1):
            # Another Python thread has the workers. The same chunks give the same bits.
            status = 0
            for chunk in range(chunks):
                status |= call(function, arguments, chunks | chunk << FIELD_BITS)
            return status
        exchange(_FUNCTION, function)
        exchange(_ARGUMENTS, arguments)
        exchange(_TASK, task)
        exchange(_PENDING, chunks)
        for owner in range(team):
            share = (owner + 1) * chunks // team - owner * chunks // team
            exchange(_LEFT + owner * _STRIDE, team << FIELD_BITS | share)

    crowded_until = 0
    while True:
        for step in range(team):
            owner = (slot + step) % team
            # Waking runs down a tree, so that no one thread pays for it all.
            for child in range(2 * owner + 1, 2 * owner + 3):
                if child < team and read(_LEFT + child * _STRIDE) & FIELD:
                    _wake(child)
            while True:
                word = read(_LEFT + owner * _STRIDE)
                if word & FIELD == 0 or slot >= word >> FIELD_BITS:
                    break
                if not replace(_LEFT + owner * _STRIDE, word, word - 1):
                    continue
                # The job may be newer than `team`. It cannot end before this chunk does.
                chunks = read(_TASK) & FIELD
                chunk = (owner + 1) * chunks // (word >> FIELD_BITS) - (word & FIELD)
                piece = chunks | chunk << FIELD_BITS | slot << 2 * FIELD_BITS
                status = call(read(_FUNCTION), read(_ARGUMENTS), piece)
                if status:
                    fetch_or(_STATUS, status)
                if fetch_add(_PENDING, -1) == 1:
                    _wake(0)

        # The caller waits for no chunks pending, a worker for some chunks left.
        watched = _LEFT + slot * _STRIDE if slot else _PENDING
        since = now = nanoseconds()
        while (read(watched) & FIELD == 0) == (slot != 0):
            if crowded_until <= now < since + (_SPIN_NANOSECONDS if slot else _CALLER_NANOSECONDS):
                if slot or now > since + _SPIN_NANOSECONDS:
                    yield_core()
                before, now = now, nanoseconds()
                if slot and now - before > _LOST_NANOSECONDS:
                    crowded_until = now + _CROWDED_NANOSECONDS
                continue
            exchange(_ASLEEP + slot * _STRIDE, 1)
            still_waiting = (read(watched) & FIELD == 0) == (slot != 0)
            if still_waiting or not exchange(_ASLEEP + slot * _STRIDE, 0):
                acquire(read(_LOCK + slot * _STRIDE))
            since = now = nanoseconds()
        if slot == 0:
            status = exchange(_STATUS, 0)
            exchange(_TAKEN, 0)
            return int(status)
        team = read(watched) >> FIELD_BITS


def open_slot(slot: int) -> Callable[..., int]:
    """Make a slot ready, and return what its worker must call with `(slot, 0, 0, 0)`."""
    attend, _board[_ATTEND] = c_function(_attend)
    _board[_LOCK + slot * _STRIDE] = atomics.new_held_lock()
    return attend


def forget_workers() -> None:
    """Wipe the board in a forked child, where the job and the threads it names are gone."""
    _board[1:] = [0] * (len(_board) - 1)


def _emit_trampoline(context: Any, builder: Any, record: Any) -> Any:
    """Emit `run(record_address, task)`, which calls the enclosing kernel with a new task."""
    kernel = builder.function
    run = ir.Function(builder.module, ir.FunctionType(I64, [I64, I64]), kernel.name + ".chunk")
    run.linkage = "internal"
    inner = ir.IRBuilder(run.append_basic_block())
    saved = inner.load(inner.inttoptr(run.args[0], record.type.as_pointer()))
    # Numba passes pointers for the result and for an exception ahead of the arguments.
    result, exception = (inner.alloca(pointer.type.pointee) for pointer in kernel.args[:2])
    arguments = [result, exception, run.args[1], *cgutils.unpack_tuple(inner, saved)]
    code = inner.call(kernel, arguments, attrs=("noinline",))
    inner.ret(inner.select(cgutils.is_null(inner, code), inner.load(result), I64(_RAISED)))
    return run


@primitive
def my_share(_: Any, task: Any) -> Any:
    """`(chunk, chunks, slot)` for one chunk of the job. `task` is the kernel's first argument."""
    share = types.UniTuple(types.int64, 3)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (word,) = arguments
        with builder.if_then(cgutils.is_not_null(builder, builder.and_(word, I64(WHOLE_JOB)))):
            record = cgutils.make_anonymous_struct(builder, builder.function.args[3:])
            saved = cgutils.alloca_once(builder, record.type)
            builder.store(record, saved)
            job = [_emit_trampoline(context, builder, record), saved]
            attend = builder.load(atomics.board_word(builder, I64(_ATTEND)))
            addresses = [builder.ptrtoint(pointer, I64) for pointer in job]
            status = atomics.emit_call(builder, attend, I64(0), *addresses, word)
            if BOUNDS_CHECKED:
                with builder.if_then(builder.icmp_unsigned(">=", status, I64(_RAISED))):
                    context.call_conv.return_user_exc(
                        builder, IndexError, ("kernel out of bounds",)
                    )
            context.call_conv.return_value(builder, status)
        chunks, chunk, slot = (
            builder.and_(builder.lshr(word, I64(field * FIELD_BITS)), I64(FIELD))
            for field in range(3)
        )
        return context.make_tuple(builder, share, [chunk, chunks, slot])

    return share(types.int64), emit
