"""The multiply-adds of a convolution, without those on padding or in the holes of a dilation."""

import itertools
import math
import re
from collections.abc import Mapping

from tensorsmith.core.checks import Shape
from tensorsmith.hlo.graph import numbers_in


def window_field(attributes: Mapping[str, str], name: str) -> list[int]:
    """The numbers of one field of `window={size=3x3 pad=1_1x0_2}`, or none if it is left out."""
    found = re.search(rf"\b{name}=([-0-9_x]+)", attributes.get("window", ""))
    return numbers_in(found[1]) if found else []


def _floor_sum(count: int, slope: int, start: int, divisor: int) -> int:
    """The sum of `(start + slope * t) // divisor` for t below `count`, in the steps of Euclid."""
    total = 0
    while count:
        (steep, slope), (high, start) = divmod(slope, divisor), divmod(start, divisor)
        total += steep * count * (count - 1) // 2 + high * count
        # What is left counts the lattice points under a line, which the other axis counts too.
        count, start = divmod(slope * count + start, divisor)
        slope, divisor = divisor, slope
    return total


def _ways_to_pay(amount: int, a: int, b: int, c: int) -> int:
    """The number of x, y, z >= 0 with `a * x + b * y + c * z == amount`."""
    common = math.gcd(a, b, c)
    if amount < 0 or amount % common:
        return 0
    amount, a, b, c = (each // common for each in (amount, a, b, c))
    # Only every `period`-th z leaves a rest that a and b can pay.
    period = math.gcd(a, b)
    rest = (amount - c * (amount * pow(c, -1, period) % period)) // period
    if rest < 0:
        return 0
    a, b, count = a // period, b // period, rest // c + 1
    # With a * u + b * v == 1, there are r * u // b + r * v // a + 1 ways to pay a rest r.
    u = pow(a, -1, b)
    v = (1 - a * u) // b
    return _floor_sum(count, -c * u, rest * u, b) + _floor_sum(count, -c * v, rest * v, a) + count


def touches(
    sizes: tuple[int, int, int], stride: int, low: int, holes: int, kernel_holes: int
) -> int:
    """Count the pairs of an output and a kernel position that meet a real input, on one axis.

    `sizes` are those of the input, the kernel and the output. A TPU's batch is such an axis, and
    can be millions long, so the pairs are counted without a loop over them.
    """
    steps = holes, kernel_holes, stride
    # With j inputs after the one met: holes * j + kernel_holes * k + stride * o is this.
    amount = low + (sizes[0] - 1) * holes
    spans = [(0, size * step) for size, step in zip(sizes, steps, strict=True)]
    signs = (1, -1, -1, 1, -1, 1, 1, -1)  # inclusion and exclusion of j, k and o past their ends
    return sum(
        sign * _ways_to_pay(amount - sum(excess), *steps)
        for sign, excess in zip(signs, itertools.product(*spans), strict=True)
    )


def multiply_adds(attributes: Mapping[str, str], image: Shape, kernel: Shape, result: Shape) -> int:
    labels = re.split("_|->", attributes["dim_labels"])
    ins, taps, outs = (
        dict(zip(letters, dims, strict=True))
        for letters, dims in zip(labels, (image, kernel, result), strict=True)
    )
    axes = sorted(filter(str.isdigit, taps))
    strides, holes, kernel_holes = (
        window_field(attributes, name) or [1] * len(axes)
        for name in ("stride", "lhs_dilate", "rhs_dilate")
    )
    lows = window_field(attributes, "pad")[::2] or [0] * len(axes)
    if min([*strides, *holes, *kernel_holes], default=1) < 1:
        raise ValueError("a step is not positive")
    rows = zip(axes, strides, lows, holes, kernel_holes, strict=True)
    spatial = math.prod(touches((ins[axis], taps[axis], outs[axis]), *row) for axis, *row in rows)
    # The kernel has one group's features, and the result one group's batch.
    return taps["i"] * outs["f"] * outs["b"] * spatial
