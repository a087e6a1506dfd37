"""The arithmetic of an HLO instruction, by the rules of XLA's cost analysis."""

import math
import re
from typing import cast

from tensorsmith.core.checks import Shape
from tensorsmith.hlo.convolution import multiply_adds, window_field
from tensorsmith.hlo.graph import Instruction, numbers_in
from tensorsmith.hlo.opcodes import ELEMENTWISE, MOVING
from tensorsmith.layout.layout import Layout

# A GPU's library calls. For each, where the image, the kernel and the result of the forward
# convolution are among its two operands and its own result.
_CUDNN = {
    "__cudnn$convForward": (0, 1, 2),
    "__cudnn$convBiasActivationForward": (0, 1, 2),
    "__cudnn$convBackwardInput": (2, 1, 0),
    "__cudnn$convBackwardFilter": (0, 2, 1),
}
_CUBLAS = "__cublas$gemm", "__cublas$lt$matmul", "__cublas$lt$matmul$f8"
_CONTRACTED = re.compile(r'lhs_contracting_dimensions\\?":\s*+\[([^\]]*+)')


def _dims(shape: Layout) -> Shape:
    """The dimensions of a shape, or of a tuple's first array. They must be bounded."""
    return cast(Shape, shape.leaves[0].dims)


def _count(shape: Layout) -> int:
    return math.prod(_dims(shape))


def _product_flops(instruction: Instruction, contracted: str) -> int:
    left = _dims(instruction.operands[0])
    return 2 * _count(instruction.shape) * math.prod(left[k] for k in set(numbers_in(contracted)))


def _library_flops(call: Instruction) -> int | None:
    target = call.attributes.get("custom_call_target", "").strip('"')
    if target in _CUDNN:
        shapes = *call.operands[:2], call.shape
        image, kernel, result = (_dims(shapes[place]) for place in _CUDNN[target])
        return 2 * multiply_adds(call.attributes, image, kernel, result)
    if target in _CUBLAS and (
        axes := _CONTRACTED.search(call.attributes.get("backend_config", ""))
    ):
        return _product_flops(call, axes[1])
    return None


def own_flops(instruction: Instruction) -> int | None:
    """The flops of an instruction that applies no computation. None if there is no rule for it."""
    opcode, shape, operands = instruction.opcode, instruction.shape, instruction.operands
    attributes = instruction.attributes
    if opcode in ELEMENTWISE or opcode in ("all-reduce", "all-reduce-start"):
        return shape.size
    if opcode in MOVING or opcode.endswith(("-done", "-update")):
        return 0
    match opcode:
        case "dot" | "scaled-dot":
            return _product_flops(instruction, attributes.get("lhs_contracting_dims", ""))
        case "ragged-dot":
            flops = _product_flops(instruction, attributes.get("lhs_contracting_dims", ""))
            groups = _dims(shape)[: len(numbers_in(attributes.get("rhs_group_dims", "")))]
            return flops and flops // math.prod(groups)
        case "convolution":
            image, kernel = map(_dims, operands[:2])
            return 2 * multiply_adds(attributes, image, kernel, _dims(shape))
        case "sort":
            count = _count(operands[0])
            return count * (count - 1).bit_length()
        case "fft":
            lengths = numbers_in(attributes["fft_length"])[:3]
            return 8 * _count(operands[0]) * math.prod(n.bit_length() - 1 for n in lengths if n)
        case "cholesky":
            return _dims(operands[0])[-1] * _count(operands[0]) // 3
        case "triangular-solve":
            return 2 * _dims(operands[0])[-1] * _count(operands[1])
        case "custom-call":
            return _library_flops(instruction)
    return None


def _window_steps(instruction: Instruction) -> int:
    sizes, dims = window_field(instruction.attributes, "size"), _dims(instruction.shape)
    pads = window_field(instruction.attributes, "pad") or [0] * 2 * len(sizes)
    axes = zip(dims, sizes, pads[::2], pads[1::2], strict=True)
    wide = [axis for axis in axes if axis[1:] != (1, 0, 0)]
    if len(wide) == 1 and not instruction.shape.elements:
        length, size, low, high = wide[0]
        # Every window holds the whole axis: this is how XLA writes a sum that is broadcast back.
        if 0 < low == high == length - 1 and size == 2 * low + 1:
            return math.prod(dims) // length + length - 1
    return math.prod(dims) * (math.prod(sizes) - 1)


def applications(instruction: Instruction) -> list[tuple[str, int]] | None:
    """Each computation that it applies to elements, and how often. None if it is no such kind."""
    operands, callees = instruction.operands, instruction.callees
    match instruction.opcode:
        case "map":
            return [(callees[0], _count(instruction.shape))]
        case "reduce":
            return [(callees[0], max(0, _count(operands[0]) - _count(instruction.shape)))]
        case "reduce-window":
            return [(callees[0], _window_steps(instruction))]
        case "scatter":
            return [(callees[0], _count(operands[-1]))]
        case "scan":
            return [(callees[0], _count(operands[1]))]
        case "select-and-scatter":
            attributes, count = instruction.attributes, _count(operands[1])
            select, scatter = (attributes[key].lstrip("%") for key in ("select", "scatter"))
            window = math.prod(window_field(attributes, "size"))
            return [(select, count * (window - 1)), (scatter, count)]
    return None
