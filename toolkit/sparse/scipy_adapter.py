"""The adapter to SciPy's private parts: how its arrays keep their state, and where `@` goes."""

import functools
from typing import Any

import scipy.sparse

from tensorsmith.core.checks import Array
from tensorsmith.sparse.arrays import Shape


@functools.cache
def _empty(format: str) -> Any:
    """An empty array of a format, made on first use.

    At import would be too early: the accelerator may be importing this to serve a constructor.
    """
    return getattr(scipy.sparse, f"{format}_array")((1, 1))


def scipy_array(format: str, shape: Shape, **attributes: Any) -> Any:
    """A SciPy array around arrays that are known to be sound.

    SciPy's constructors take longer than converting a small matrix does.
    """
    empty = _empty(format)
    matrix = object.__new__(type(empty))
    vars(matrix).update(vars(empty), _shape=shape, **attributes)
    return matrix


def as_class(kind: Any, matrix: Any, **attributes: Any) -> Any:
    """An array of another class of the same format, which shares all that `matrix` holds."""
    twin = object.__new__(kind)
    vars(twin).update(vars(matrix), **attributes)
    return twin


class OwnDenseProducts:
    """A mixin that takes over a SciPy class's products with dense operands. It must come first."""

    def _times_dense(self, other: Array) -> Any:
        raise NotImplementedError

    # `@` and `dot` come here, from either side, once they have checked the shapes.
    def _matmul_vector(self, other: Array) -> Any:
        return self._times_dense(other)

    _matmul_multivector = _matmul_vector
