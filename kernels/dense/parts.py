"""Private copies of a result, one for each chunk after the first, and their sum."""

from typing import Any

from tensorsmith.kernels.compiler import helper, kernel
from tensorsmith.kernels.job_board import my_share
from tensorsmith.kernels.span import Values, ValuesOut, window
from tensorsmith.kernels.status import OK
from tensorsmith.kernels.vector import add

# Unused items around each copy, so that no two threads write to one cache line.
GAP = 64


def parts_size(size: int, parts: int) -> int:
    """The number of items to allocate for the copies of a result of `size` items."""
    return (parts - 1) * (size + GAP) + GAP


@helper
def part_of(result: Any, parts: Any, part: int) -> Any:
    """The result itself for part 0, else that part's copy."""
    return window(parts, (part - 1) * (result.size + GAP) + GAP, result.size) if part else result


@kernel
def add_parts(task: int, result: ValuesOut, parts: Values) -> int:
    """Add each copy to the result, always in the same order so that the bits repeat."""
    chunk, chunks, _ = my_share(task)
    start, end = result.size * chunk // chunks, result.size * (chunk + 1) // chunks
    offset = GAP
    while offset < parts.size:
        for at in range(start, end):
            result[at] = add(result[at], parts[offset + at])
        offset += result.size + GAP
    return OK
