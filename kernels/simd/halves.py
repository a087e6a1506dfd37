"""float16, which Numba lacks: kernels see its bits as uint16 and compute in float32."""

from typing import Any

from llvmlite import ir
from numba import types

from tensorsmith.kernels.runtime.codegen.numba_adapter import primitive
from tensorsmith.kernels.simd.vector import Vector


@primitive
def widened(_: Any, value: Any, sums: Any) -> Any:
    """A scalar or vector in the dtype of the span `sums`. For floats, an integer holds halves."""
    is_vector = isinstance(value, Vector)
    result = Vector(sums.dtype, value.lanes) if is_vector else sums.dtype

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if result == value:
            return arguments[0]
        if isinstance(sums.dtype, types.Integer):
            is_signed = (value.dtype if is_vector else value).signed
            extend = builder.sext if is_signed else builder.zext
            return extend(arguments[0], context.get_value_type(result))
        half = ir.VectorType(ir.HalfType(), value.lanes) if is_vector else ir.HalfType()
        return builder.fpext(builder.bitcast(arguments[0], half), context.get_value_type(result))

    return result(value, sums), emit


@primitive
def half_bits(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(builder.fptrunc(arguments[0], ir.HalfType()), ir.IntType(16))

    return types.uint16(types.float32), emit
