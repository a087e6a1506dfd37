"""The format registry. A format is one module here and one entry in `CANDIDATES` and `Format`."""

import reprlib
from collections.abc import Callable
from typing import Any, Literal, cast

import scipy.sparse

from tensorsmith.sparse.formats.bsr import BsrCandidate
from tensorsmith.sparse.formats.candidate import Candidate
from tensorsmith.sparse.formats.coo import CooCandidate
from tensorsmith.sparse.formats.csc import CscCandidate
from tensorsmith.sparse.formats.csr import Storage
from tensorsmith.sparse.formats.dia import DiaCandidate
from tensorsmith.sparse.formats.ell import EllCandidate
from tensorsmith.sparse.formats.foreign import READERS
from tensorsmith.sparse.formats.narrow_csr import CsrCandidate
from tensorsmith.sparse.formats.rle import RleCandidate
from tensorsmith.sparse.formats.sell import SellCandidate
from tensorsmith.sparse.formats.sparse_array import SparseArray
from tensorsmith.sparse.formats.symmetric import SymmetricCandidate

Format = Literal["coo", "csr", "csc", "bsr", "dia", "ell", "sell", "rle", "symmetric"]
CANDIDATES: dict[str, type[Candidate]] = {
    candidate.storage.name: candidate
    for candidate in (
        CooCandidate,
        CsrCandidate,
        CscCandidate,
        BsrCandidate,
        DiaCandidate,
        EllCandidate,
        SellCandidate,
        RleCandidate,
        SymmetricCandidate,
    )
}
REGISTRY = {name: candidate.storage for name, candidate in CANDIDATES.items()}
WRAPPERS = {name: storage.wrap for name, storage in REGISTRY.items()} | READERS

_wrapper_by_type: dict[type, Callable[[Any], Storage]] = {}


def formats() -> tuple[Format, ...]:
    """Return the names of the sparse formats that `convert` and `to_sparse` produce.

    >>> formats()[:3]
    ('coo', 'csr', 'csc')
    """
    return cast(tuple[Format, ...], tuple(REGISTRY))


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
