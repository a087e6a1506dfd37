"""What is known of an array before it exists."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from tensorsmith.broadcast.shapes import SymbolicShape, as_shape
from tensorsmith.core.checks import DType, plain_array

_PROTOCOLS = "__array__", "__array_interface__", "__dlpack__"


@dataclass(frozen=True, init=False)
class Fact:
    """A dtype, and a shape that may be symbolic.

    >>> Fact("float32", ("B", "2*3"))
    Fact(dtype=dtype('float32'), shape=(dim('B'), 6))
    """

    dtype: DType
    shape: SymbolicShape

    def __init__(self, dtype: DTypeLike, shape: object) -> None:
        if dtype is None or np.dtype(dtype).hasobject:
            raise TypeError(f"dtype is {dtype!r}, expected one whose items have a fixed size")
        vars(self).update(dtype=np.dtype(dtype), shape=as_shape(shape))


def described(given: Any) -> tuple[DType | None, SymbolicShape]:
    """The dtype and shape of a fact or an array, or else no dtype and the shape that is given."""
    is_array = any(hasattr(given, protocol) for protocol in _PROTOCOLS)
    if is_array and not isinstance(getattr(given, "dtype", None), np.dtype):
        given = plain_array(given, "source")  # its dtype is another library's
    if hasattr(given, "dtype") and hasattr(given, "shape") and not isinstance(given, np.generic):
        return np.dtype(given.dtype), as_shape(given.shape)
    return None, as_shape(given, "the input's shape")
