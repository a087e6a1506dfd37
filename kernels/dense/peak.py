"""Multiplying and adding as fast as the machine allows, to measure that limit."""

from tensorsmith.kernels.compiler import Lanes, kernel
from tensorsmith.kernels.job_board import my_share
from tensorsmith.kernels.span import ValuesOut
from tensorsmith.kernels.status import OK
from tensorsmith.kernels.vector import load, multiply_add, store


@kernel
def repeat_multiply_add(task: int, sums: ValuesOut, factor: float, steps: int, lanes: Lanes) -> int:
    """Each chunk takes `steps` multiply-adds on its own `lanes` values, which stay in registers."""
    chunk, _, _ = my_share(task)
    total = load(sums, chunk * lanes, lanes)
    for _ in range(steps):
        total = multiply_add(total, total, factor)
    store(sums, chunk * lanes, total)
    return OK
