"""Whether writing one array can change another."""

import os
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import byte_bounds

from tensorsmith.core.checks import Array

# The exact answer can take exponential time. Past this effort NumPy answers yes.
_EFFORT: Any = 1000


class _FileRange(NamedTuple):
    mapping: Any
    start: int
    end: int


def _in_file(array: Array) -> _FileRange | None:
    """The mapped file that holds an array, and the range of it that the array spans."""
    owner = array
    while isinstance(base := owner.base, np.ndarray):
        owner = base
    if not isinstance(owner, np.memmap) or owner.filename is None:
        return None
    shift = owner.offset - byte_bounds(owner)[0]
    low, high = byte_bounds(array)
    return _FileRange(owner, low + shift, high + shift)


def overlaps(first: Array, second: Array) -> bool:
    """Whether two arrays may share memory, or map the same part of one file."""
    if np.may_share_memory(first, second, _EFFORT):
        return True
    if first.base is None or second.base is None:
        return False
    one, other = _in_file(first), _in_file(second)
    if one is None or other is None or one.mapping is other.mapping:
        return False
    same_file = os.path.realpath(one.mapping.filename) == os.path.realpath(other.mapping.filename)
    return same_file and one.start < other.end and other.start < one.end
