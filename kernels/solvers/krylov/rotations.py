"""Givens rotations."""

import math
from typing import Any

from tensorsmith.kernels.runtime.launcher import helper
from tensorsmith.kernels.simd import conjugate_if


@helper
def rotation(first: float, second: float) -> tuple[float, float, float]:
    """The cosine and the sine that turn a pair into its length and zero, and that length."""
    length = math.hypot(first, second)
    return (first / length, second / length, length) if length else (0.0, 0.0, 0.0)


@helper
def rotated(cosine: Any, sine: Any, first: Any, second: Any) -> tuple[Any, Any]:
    """The cosine is real, and the others may be complex."""
    return cosine * first + sine * second, cosine * second - conjugate_if(True, sine) * first
