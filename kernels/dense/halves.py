"""float16, which Numba lacks: kernels see its bits as uint16 and compute in float32."""

from typing import Any

from llvmlite import ir
from numba import types

from tensorsmith.kernels.compiler import kernel, primitive, target_features
from tensorsmith.kernels.job_board import my_share
from tensorsmith.kernels.span import ItemsOut, Sums
from tensorsmith.kernels.status import OK
from tensorsmith.kernels.vector import Vector


def converts_halves() -> bool:
    """Whether the processor has the instructions. Otherwise LLVM calls a library that is absent."""
    return bool(target_features() & {"f16c", "fp-armv8"})


@primitive
def widened(_: Any, value: Any, sums: Any) -> Any:
    """A scalar or vector in the dtype of the span `sums`. If its own differs, it holds halves."""
    is_vector = isinstance(value, Vector)
    result = Vector(sums.dtype, value.lanes) if is_vector else sums.dtype

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if result == value:
            return arguments[0]
        half = ir.VectorType(ir.HalfType(), value.lanes) if is_vector else ir.HalfType()
        return builder.fpext(builder.bitcast(arguments[0], half), context.get_value_type(result))

    return result(value, sums), emit


@primitive
def _half_bits(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(builder.fptrunc(arguments[0], ir.HalfType()), ir.IntType(16))

    return types.uint16(types.float32), emit


@kernel
def round_to_halves(task: int, sums: Sums, halves: ItemsOut) -> int:
    chunk, chunks, _ = my_share(task)
    for at in range(sums.size * chunk // chunks, sums.size * (chunk + 1) // chunks):
        halves[at] = _half_bits(sums[at])
    return OK
