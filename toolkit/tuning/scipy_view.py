"""SciPy arrays whose products with dense operands run on a tuned operator."""

from typing import Any

import numpy as np
import scipy.sparse

from tensorsmith.core.checks import Array
from tensorsmith.products.matmul import matmul
from tensorsmith.sparse.formats.csr import Csr
from tensorsmith.sparse.scipy_adapter import OwnDenseProducts, as_class

_ARRAYS = "indptr", "indices", "data"
_KERNEL_TYPES = frozenset("?bBhHiIlLqQefdFD")


def _frozen(array: Array) -> Array:
    """A view that cannot be made writable again. The tuned kernels trust what it shows."""
    return np.frombuffer(array.data.toreadonly(), array.dtype)


class _OnOurKernels(OwnDenseProducts):
    """With an operator the array is read-only. Without, it runs `matmul` on whatever it holds.

    What SciPy derives from such an array, by calling its class, is a plain array.
    """

    _plain: Any
    _operator: Any
    _tuned_arrays: tuple[Array, ...]

    def __new__(cls, *arguments: Any, **keywords: Any) -> Any:
        return cls._plain(*arguments, **keywords)

    def _as_plain(self) -> Any:
        plain = as_class(self._plain, self)
        del plain._operator, plain._tuned_arrays
        return plain

    def _current_operator(self) -> Any:
        """The operator, or None if a library has since assigned other arrays to this matrix."""
        pairs = zip(_ARRAYS, self._tuned_arrays, strict=False)
        return (
            self._operator if all(getattr(self, name) is array for name, array in pairs) else None
        )

    def _times_dense(self, other: Array) -> Any:
        plain = self._as_plain()
        if not _KERNEL_TYPES.issuperset((other.dtype.char, plain.dtype.char)) or plain.ndim != 2:
            return plain @ other
        operator = self._current_operator()
        return matmul(plain, other) if operator is None else operator @ other

    def copy(self) -> Any:
        """A writable copy. scikit-learn's PCA makes one, so its products are still ours."""
        return _around(self._as_plain().copy(), None)

    def transpose(self, axes: Any = None, copy: bool = False) -> Any:
        operator = None if copy else self._current_operator()
        return _around(
            self._as_plain().transpose(axes, copy), None if operator is None else operator.T
        )

    def _require_writable(self) -> Any:
        if self._operator is not None:
            raise ValueError("the array of a tuned operator is read-only: change its .copy()")
        return self._plain

    def __setitem__(self, key: Any, value: Any) -> None:
        self._require_writable().__setitem__(self, key, value)

    def setdiag(self, values: Any, k: int = 0) -> None:
        self._require_writable().setdiag(self, values, k)

    def resize(self, *shape: Any) -> None:
        self._require_writable().resize(self, *shape)

    def __reduce__(self) -> tuple[Any, ...]:
        plain = self._as_plain().copy()
        return self._plain, ((plain.data, plain.indices, plain.indptr), plain.shape)


class TunedCsr(_OnOurKernels, scipy.sparse.csr_array):  # type: ignore[misc]
    _plain = scipy.sparse.csr_array


class TunedCsc(_OnOurKernels, scipy.sparse.csc_array):  # type: ignore[misc]
    _plain = scipy.sparse.csc_array


def _around(plain: Any, operator: Any) -> Any:
    arrays = () if operator is None else tuple(getattr(plain, name) for name in _ARRAYS)
    kind = TunedCsr if plain.format == "csr" else TunedCsc
    return as_class(kind, plain, _operator=operator, _tuned_arrays=arrays)


def scipy_view(csr: Csr, operator: Any) -> Any:
    """`csr` is sorted, has no duplicates, and holds the operator's matrix."""
    indptr, indices, data = map(_frozen, csr.arrays())
    return _around(Csr(csr.shape, indptr, indices, data, True).export(), operator)
