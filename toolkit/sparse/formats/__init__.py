"""The format registry. A format is one module here and one entry in `REGISTRY`."""

import reprlib
from collections.abc import Callable
from typing import Any

import scipy.sparse

from tensorsmith.sparse.formats.base import Storage
from tensorsmith.sparse.formats.bsr import Bsr
from tensorsmith.sparse.formats.coded import SparseArray
from tensorsmith.sparse.formats.coo import Coo
from tensorsmith.sparse.formats.csc import Csc
from tensorsmith.sparse.formats.csr import Csr
from tensorsmith.sparse.formats.dia import Dia
from tensorsmith.sparse.formats.ell import Ell
from tensorsmith.sparse.formats.foreign import READERS
from tensorsmith.sparse.formats.rle import Rle
from tensorsmith.sparse.formats.sell import Sell
from tensorsmith.sparse.formats.symmetric import Symmetric

REGISTRY: dict[str, type[Storage]] = {
    storage.name: storage for storage in (Coo, Csr, Csc, Bsr, Dia, Ell, Sell, Rle, Symmetric)
}

WRAPPERS = {name: storage.wrap for name, storage in REGISTRY.items()} | READERS

_wrapper_by_type: dict[type, Callable[[Any], Storage]] = {}


def formats() -> tuple[str, ...]:
    """Return the names of the sparse formats that `convert` and `to_sparse` produce.

    >>> formats()[:3]
    ('coo', 'csr', 'csc')
    """
    return tuple(REGISTRY)


def find_format(name: object, *also_allowed: str) -> type[Storage]:
    if not isinstance(name, str):
        raise TypeError(f"format is {reprlib.repr(name)}, expected a name such as 'csr'")
    if name not in REGISTRY:
        expected = ", ".join((*REGISTRY, *also_allowed))
        raise ValueError(f"format is {reprlib.repr(name)}, expected one of {expected}")
    return REGISTRY[name]


def storage_of(matrix: Any) -> Storage | None:
    """The arrays of a sparse matrix, or None for anything else."""
    wrap = _wrapper_by_type.get(type(matrix))
    if wrap is None:
        if isinstance(matrix, SparseArray):
            return REGISTRY[matrix.format].wrap(matrix)
        if not scipy.sparse.issparse(matrix):
            return None
        if matrix.format not in WRAPPERS:
            raise TypeError(f"the sparse format {matrix.format!r} is not supported")
        wrap = _wrapper_by_type[type(matrix)] = WRAPPERS[matrix.format]
    return wrap(matrix)
