"""What factoring a matrix would take, from its analysis alone."""

import time
from typing import NamedTuple

import numpy as np

from tensorsmith.core import timing
from tensorsmith.kernels.runtime import thread_count
from tensorsmith.kernels.runtime.stopwatch import seconds_compiling
from tensorsmith.solvers.analysis import Analysis, analyse_afresh
from tensorsmith.solvers.pattern import Pattern, symmetric_pattern
from tensorsmith.solvers.system import peeled
from tensorsmith.sparse.formats.csr import Csr

# Of the processor's peak, which large fronts reach about half of.
_EFFICIENCY = 0.5


class Forecast(NamedTuple):
    """What factoring takes, if no pivot has to be delayed."""

    entries: int
    nbytes: int
    flops: int
    seconds: float


def _analysed(a: Csr) -> tuple[Csr, Pattern, Analysis | None]:
    """The matrix's core, that one's own pattern, and its analysis unless it is empty."""
    _, _, core, own = peeled(a)
    if not core.nnz:
        return core, own, None
    pattern = symmetric_pattern(core, own)
    return core, own, analyse_afresh(pattern.indptr, pattern.indices)


def _is_symmetric(a: Csr, own: Pattern) -> bool:
    """Whether a matrix is symmetric or Hermitian, to rounding."""
    if own.unmirrored:
        return False
    mirrored, tolerance = a.data[own.mirrors], 100 * np.finfo(a.data.dtype).eps
    return any(np.allclose(a.data, each, tolerance, 0) for each in (mirrored, mirrored.conj()))


def forecast(a: Csr) -> Forecast:
    """Estimate the factoring of a matrix as `System` takes it. It may find that `a` is singular."""
    compiled, start = seconds_compiling(), time.perf_counter()
    core, own, analysis = _analysed(a)
    seconds = time.perf_counter() - start
    if seconds_compiling() - compiled > seconds / 4:  # that was no measure of the analysis
        start = time.perf_counter()
        _analysed(a)
        seconds = time.perf_counter() - start
    if analysis is None:
        return Forecast(a.nnz, a.nbytes, 0, seconds)

    dtype = a.data.dtype
    sides = 1 if _is_symmetric(core, own) else 2
    flops_each = sides * (8 if dtype.kind == "c" else 2)
    threads = thread_count.get_num_threads()
    rate = _EFFICIENCY * timing.peak_flops(threads) * 64 / np.finfo(dtype).bits
    work = max(analysis.work, threads * analysis.critical_work)
    values = sides * (analysis.entries + analysis.update_room)
    return Forecast(
        sides * analysis.entries - (sides - 1) * core.shape[0] + a.nnz - core.nnz,
        values * dtype.itemsize + analysis.nbytes + a.nbytes,
        flops_each * analysis.multiply_adds,
        seconds + flops_each * work / rate,
    )
