"""Whether a matrix equals its transpose."""

import numpy as np

from tensorsmith.core.checks import DType, UnsuitableError
from tensorsmith.kernels.runtime import threads
from tensorsmith.kernels.sparse.formats.symmetry import find_differences
from tensorsmith.sparse.formats.csr import Csr
from tensorsmith.sparse.formats.survey import Survey

_MIRRORED_SAMPLE = 256


def rounding_tolerance(dtype: DType) -> float:
    """The asymmetry, relative to a row's largest value, that rounding can explain."""
    return float(np.finfo(dtype).eps ** 0.5) if dtype.kind in "fc" else 0.0


def may_be_symmetric(survey: Survey) -> bool:
    csr, few = survey.csr, slice(None, None, -(-len(survey.sample) // _MIRRORED_SAMPLE))
    if csr.shape[0] != csr.shape[1]:
        return False
    with np.errstate(all="ignore"):
        ours = csr.data[survey.sample[few]].astype(complex)
        theirs = csr.export()[survey.columns[few], survey.rows[few]]
        # Generous, since only the full comparison knows each row's scale.
        different = np.abs(ours - theirs) > 1e-2 * np.abs(ours)
    return bool(different.mean() < 0.25)


def require_symmetric(csr: Csr, tolerance: float = 0) -> bool:
    """Refuse a sorted matrix that differs from its transpose by more than `tolerance` of a row's
    largest value. Return whether it equals its transpose exactly, stored zeros included.
    """
    if csr.shape[0] != csr.shape[1]:
        raise UnsuitableError(f"the matrix is not symmetric: its shape is {csr.shape}")
    mirror = csr.to_csr(transpose=True).with_index_dtype(csr.indices.dtype)
    task = threads.split(2 * csr.work)
    found = threads.for_each_chunk(task, 4)
    found.fill(-1)
    find_differences(task, *csr.arrays(), *mirror.arrays(), tolerance, found)
    if len(large := found[found[:, 2] >= 0]):
        row, column = large[0, 2:].tolist()
        first, second = _describe_entry(csr, row, column), _describe_entry(csr, column, row)
        raise UnsuitableError(f"the matrix is not symmetric: {first}, but {second}")
    return bool((found[:, 0] < 0).all())


def _describe_entry(csr: Csr, row: int, column: int) -> str:
    entries = slice(*csr.indptr[row : row + 2])
    values = csr.data[entries][csr.indices[entries] == column]
    return f"({row}, {column}) is {values[0] if len(values) else 'not stored'}"
