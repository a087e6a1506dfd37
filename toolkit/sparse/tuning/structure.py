"""What a matrix looks like, from its row lengths and one sample of its entries."""

from typing import NamedTuple

import numpy as np

from tensorsmith.core.checks import Array, DType
from tensorsmith.kernels.sparse.sell_convert import OFFSET_LIMIT
from tensorsmith.sparse.arrays import INT64
from tensorsmith.sparse.formats.bsr import find_block_size
from tensorsmith.sparse.formats.csr import Csr

_SAMPLE = 4096
_MIRRORED_SAMPLE = 256
# A diagonal this full costs fewer bytes, zeros and all, than its entries would with their indices.
_FULL_DIAGONAL = 0.5


class Structure(NamedTuple):
    longest_row: int
    # Rows longer than this would pad their slices, and `long_entries` are in them.
    long_row: int
    long_entries: int
    offsets_fit: bool
    typical_span: int
    runs: int
    block_size: int
    block_fill: float
    full_diagonals: tuple[int, ...]
    share_on_full_diagonals: float
    may_be_symmetric: bool


def rounding_tolerance(dtype: DType) -> float:
    """The asymmetry, relative to a row's largest value, that rounding can explain."""
    return float(np.finfo(dtype).eps ** 0.5) if dtype.kind in "fc" else 0.0


def _may_be_symmetric(csr: Csr, rows: Array, places: Array) -> bool:
    if csr.shape[0] != csr.shape[1]:
        return False
    with np.errstate(all="ignore"):
        ours = csr.data[places].astype(complex)
        theirs = csr.export()[csr.indices[places], rows]
        # Generous, since only the full comparison knows each row's scale.
        different = np.abs(ours - theirs) > 1e-2 * np.abs(ours)
    return bool(different.mean() < 0.25)


def read_structure(csr: Csr) -> Structure:
    """For a sorted matrix with at least one entry."""
    nnz, lengths = csr.nnz, np.diff(csr.indptr)
    long_row = max(64, 8 * nnz // csr.shape[0])
    places = (
        np.arange(nnz)
        if nnz <= _SAMPLE
        else np.sort(np.random.default_rng(0).integers(nnz, size=_SAMPLE))
    )
    rows = np.searchsorted(csr.indptr, places.astype(csr.indptr.dtype), side="right") - 1
    columns, starts = csr.indices[places].astype(INT64), csr.indptr[rows]
    spans = csr.indices[csr.indptr[rows + 1] - 1] - csr.indices[starts]
    begin_runs = (places == starts) | (csr.indices[places - 1] != columns - 1)
    offsets, counts = np.unique(columns - rows, return_counts=True)
    is_full = counts * (nnz / len(places)) >= _FULL_DIAGONAL * max(csr.shape)
    is_full &= (counts > 4) | (nnz <= _SAMPLE)
    few = slice(None, None, -(-len(places) // _MIRRORED_SAMPLE))
    return Structure(
        int(lengths.max()),
        long_row,
        int(lengths[lengths > long_row].sum()),
        bool(spans.max() < OFFSET_LIMIT),
        int(np.median(spans)),
        round(nnz * float(begin_runs.mean())),
        *find_block_size(csr, csr.data.itemsize),
        tuple(offsets[is_full].tolist()),
        float(counts[is_full].sum() / len(places)),
        _may_be_symmetric(csr, rows[few], places[few]),
    )
