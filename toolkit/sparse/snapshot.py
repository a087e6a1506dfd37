"""A user's matrix as sorted rows, for objects whose `update` takes new values later."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from tensorsmith.core import memory
from tensorsmith.core.checks import Array, DType, dense_array
from tensorsmith.sparse.convert import dense_matrix
from tensorsmith.sparse.formats.csr import Csr
from tensorsmith.sparse.formats.registry import REGISTRY, storage_of
from tensorsmith.sparse.numbering import Arrangement, arrange
from tensorsmith.sparse.threshold import keep_above


class Source(NamedTuple):
    """How the rows came from the matrix's `data`."""

    arrangement: Arrangement
    data_shape: tuple[int, ...]

    @property
    def is_shared(self) -> bool:
        """Whether the rows may be the user's own arrays."""
        return self.arrangement.numbers is None

    def arranged(self, data: Any, nnz: int, dtype: DType) -> Array:
        """New values for the rows, in a new array."""
        values = dense_array(data, "data")
        if values.shape != self.data_shape:
            raise ValueError(
                f"data has shape {values.shape}, but the matrix's had {self.data_shape}"
            )
        if not np.can_cast(values.dtype, dtype, "same_kind"):
            raise TypeError(f"data has dtype {values.dtype}, but the matrix has {dtype}")
        if dtype.kind in "iu" and (lost := values[values.astype(dtype) != values]).size:
            raise ValueError(f"data holds {lost[0]}, which does not fit the matrix's {dtype}")
        if self.is_shared:
            return values[:nnz].astype(dtype, order="C")
        return self.arrangement.apply(memory.contiguous(values, dtype))


def sorted_rows(a: Any) -> tuple[Csr, Source]:
    """A sparse or dense matrix as checked, sorted CSR, and how that came from its `data`."""
    storage = storage_of(a) or keep_above(dense_matrix(a, "a"), 0)
    if scipy.sparse.issparse(a) and a.format in REGISTRY:
        data_shape = a.data.shape
    else:
        storage = storage.to_csr()
        data_shape = storage.data.shape
    rows, arrangement = arrange(storage)
    return rows, Source(arrangement, data_shape)
