"""`my_share`, the first statement of every threaded kernel. `job_board` says what it does."""

from typing import Any

from numba import types

from tensorsmith.kernels.runtime.board import FIELD, FIELD_BITS, POST, SAVE, SAVED_WORDS, WHOLE_JOB
from tensorsmith.kernels.runtime.codegen import atomics
from tensorsmith.kernels.runtime.codegen.numba_adapter import (
    I64,
    cgutils,
    emit_return,
    own_arguments,
    primitive,
    raise_if,
)
from tensorsmith.kernels.runtime.target import BOUNDS_CHECKED
from tensorsmith.kernels.status import NO_ROOM, OK


def _emit_save(context: Any, builder: Any, task: Any, function: Any, record: Any) -> None:
    launch = cgutils.make_anonymous_struct(builder, [function, record])
    if context.get_abi_sizeof(launch.type) > 8 * SAVED_WORDS:
        emit_return(context, builder, I64(NO_ROOM))
        return
    address = builder.and_(task, I64(WHOLE_JOB - 1))
    builder.store(launch, builder.inttoptr(address, launch.type.as_pointer()))
    emit_return(context, builder, I64(OK))


def _emit_post(context: Any, builder: Any, task: Any) -> None:
    """Save the kernel's other arguments, have each chunk run on them, and return their status."""
    record = cgutils.make_anonymous_struct(builder, own_arguments(builder)[1:])
    saved = cgutils.alloca_once_value(builder, record)

    def arguments_of_chunk(inner: Any, address: Any, chunk: Any) -> list[Any]:
        return [
            chunk,
            *cgutils.unpack_tuple(inner, inner.load(inner.inttoptr(address, saved.type))),
        ]

    job = atomics.emit_c_function(builder, 2, arguments_of_chunk), builder.ptrtoint(saved, I64)
    with builder.if_then(cgutils.is_not_null(builder, builder.and_(task, I64(SAVE))), likely=False):
        _emit_save(context, builder, task, job[0], record)
    post = builder.load(atomics.board_word(builder, I64(POST)))
    status = atomics.emit_call(builder, post, I64(0), *job, task)
    if BOUNDS_CHECKED:
        raise_if(context, builder, builder.icmp_unsigned(">=", status, I64(atomics.RAISED)))
    emit_return(context, builder, status)


@primitive
def my_share(_: Any, task: Any) -> Any:
    """`(chunk, chunks, slot)` for one chunk of the job. `task` is the kernel's first argument."""
    share = types.UniTuple(types.int64, 3)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (word,) = arguments
        with builder.if_then(cgutils.is_not_null(builder, builder.and_(word, I64(WHOLE_JOB)))):
            _emit_post(context, builder, word)
        chunks, chunk, slot = (
            builder.and_(builder.lshr(word, I64(field * FIELD_BITS)), I64(FIELD))
            for field in range(3)
        )
        return context.make_tuple(builder, share, [chunk, chunks, slot])

    return share(types.int64), emit
