"""Values stored in fewer bytes, and decoded in registers.

A kernel that takes `codes: Codes, table: Values` is keyed by `(coding, dtype)`:

- "plain": the codes are the values.
- "float32": they are float32 that widen to the values.
- "table": they are bytes that index the table.
- "constant": there are none, and every value is `table[0]`.
"""

from typing import Annotated, Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from tensorsmith.kernels.compiler import Parameter, primitive
from tensorsmith.kernels.gathers import emit_collect, emit_indices
from tensorsmith.kernels.span import I64, Span, for_arithmetic
from tensorsmith.kernels.vector import (
    Vector,
    emit_first_lane,
    emit_shuffle,
    llvm_type,
    vector_address,
)

_STORED = {"float32": types.float32, "table": types.uint8, "constant": types.uint8}


def _code_span(key: Any) -> Span:
    coding, dtype = key
    stored = for_arithmetic(dtype) if coding == "plain" else _STORED[coding]
    return Span(stored, stored, False, coding)


Codes = Annotated[Any, Parameter("coding", _code_span)]


def _emit_decode(
    context: Any,
    builder: Any,
    codes: Span,
    vector: Vector,
    arguments: Any,
    often_equal: bool = False,
) -> Any:
    source, table, at = arguments[:3]

    def everywhere(code: Any) -> Any:
        value = emit_collect(context, builder, vector.dtype, table, [code])
        return emit_shuffle(builder, value, [0] * vector.lanes)

    if codes.coding == "constant":
        return everywhere(I64(0))
    stored = Vector(codes.dtype, vector.lanes)
    loaded = builder.load(vector_address(context, builder, stored, source, at), align=1)
    if codes.coding != "table":
        return loaded if codes.coding == "plain" else builder.fpext(loaded, llvm_type(vector))

    def one_by_one() -> Any:
        places = emit_indices(context, builder, codes.dtype, source, at, vector.lanes)
        return emit_collect(context, builder, vector.dtype, table, places)

    if not often_equal:
        return one_by_one()
    differ = builder.icmp_unsigned("!=", loaded, emit_shuffle(builder, loaded, [0] * vector.lanes))
    result = cgutils.alloca_once(builder, llvm_type(vector))
    is_mixed = cgutils.is_not_null(builder, builder.bitcast(differ, ir.IntType(vector.lanes)))
    with builder.if_else(is_mixed) as (mixed, uniform):
        with mixed:
            builder.store(one_by_one(), result)
        with uniform:
            builder.store(
                everywhere(builder.zext(builder.extract_element(loaded, I64(0)), I64)), result
            )
    return builder.load(result)


def _decode_vector(codes: Any, table: Any, lanes: Any, often_equal: bool) -> Any:
    vector = Vector(table.dtype, lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _emit_decode(context, builder, codes, vector, arguments, often_equal)

    return vector(codes, table, types.int64, lanes), emit


@primitive
def decode(_: Any, codes: Any, table: Any, at: Any, lanes: Any) -> Any:
    """The vector of the values from `at`."""
    return _decode_vector(codes, table, lanes, often_equal=False)


@primitive
def decode_diagonal(_: Any, codes: Any, table: Any, at: Any, lanes: Any) -> Any:
    """The same along a diagonal, where a stencil's codes are equal and one lookup serves all."""
    return _decode_vector(codes, table, lanes, often_equal=True)


@primitive
def decode_one(_: Any, codes: Any, table: Any, at: Any) -> Any:
    """The value at `at`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = _emit_decode(context, builder, codes, Vector(table.dtype, 1), arguments)
        return emit_first_lane(builder, table.dtype, value)

    return table.dtype(codes, table, types.int64), emit
