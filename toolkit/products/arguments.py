"""What `matmul` takes as an operand: a dense array, a sparse matrix or a tuned operator."""

from abc import ABC, abstractmethod
from typing import Any, cast

import numpy as np
from scipy.sparse import issparse

from tensorsmith.core.checks import Array, dense_array
from tensorsmith.core.events import Described
from tensorsmith.sparse.arrays import Shape
from tensorsmith.sparse.formats.csr import Storage
from tensorsmith.sparse.formats.registry import storage_of


class Operator(ABC):
    """A `Multiplier` that a tuned operator gives from its `_as_operand()`."""

    shape: Shape

    @abstractmethod
    def storage(self) -> Storage:
        """Its entries, for the products that it has no plan for."""

    @abstractmethod
    def described(self) -> Described: ...


Operand = Array | Storage | Operator


def is_sparse_vector(value: Any) -> bool:
    return bool(issparse(value) and value.ndim == 1)


def operand_of(value: Any, name: str) -> Operand:
    if type(value) is np.ndarray:
        return dense_array(value, name)
    if (stored := storage_of(value)) is not None:
        return stored
    tuned = getattr(type(value), "_as_operand", None)
    return dense_array(value, name) if tuned is None else cast(Operator, tuned(value))
