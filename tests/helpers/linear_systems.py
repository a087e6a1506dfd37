"""Square matrices of the kinds that trouble a direct solver, and the measure of an answer."""

import functools
from contextlib import ExitStack, contextmanager
from unittest import mock

import numpy as np
import scipy.sparse as sp

from support import IS_THOROUGH
from tensorsmith.kernels.runtime.target import BOUNDS_CHECKED
from tensorsmith.solvers import analysis

# Each dtype costs a long compile, so CI takes the two that differ most.
DTYPES = ["f8", "c8"]
if IS_THOROUGH:
    DTYPES += ["f4", "c16"]
elif BOUNDS_CHECKED:  # each dtype indexes as the others do
    DTYPES = ["f8"]


def laplacian(*sides, drift=0.0):
    lines = [
        sp.diags_array([-1 - drift, 2.0, -1 + drift], offsets=[-1, 0, 1], shape=(side, side))
        for side in sides
    ]
    return sp.csr_array(functools.reduce(sp.kronsum, lines))


def singular_laplacian(*sides):
    links = -laplacian(*sides)
    links.setdiag(0)
    return sp.csr_array(sp.diags_array(links.sum(axis=1)) - links)


def stokes(side, pinned=1):
    """On a staggered grid. Without a pinned pressure it is singular."""
    difference = sp.eye_array(side, side - 1) - sp.eye_array(side, side - 1, k=-1)
    unit = sp.eye_array(side)
    divergence = sp.hstack([sp.kron(unit, difference), sp.kron(difference, unit)], format="csr")
    viscous = sp.block_diag([laplacian(side - 1, side), laplacian(side, side - 1)])
    constraints = divergence[pinned:]
    return sp.block_array([[viscous, constraints.T], [constraints, None]], format="csr")


def shuffled(a, rng):
    return sp.csr_array(a)[rng.permutation(a.shape[0])]


def rescaled(a, rng, symmetrically=False):
    left, right = (sp.diags_array(10 ** rng.uniform(-8, 8, a.shape[0])) for _ in range(2))
    return sp.csr_array(left @ a @ (left if symmetrically else right))


def random_values(rng, shape, dtype):
    values = rng.standard_normal(shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.standard_normal(shape)
    return values.astype(dtype)


def backward_error(a, x, b):
    """In roundings of the answer's dtype."""
    wide = a.astype(np.result_type(a.dtype, "f8"))
    scale = abs(wide).sum(axis=1).max() * np.abs(x).max(axis=0) + np.abs(b).max(axis=0)
    errors = np.abs(wide @ x - b).max(axis=0) / np.where(scale > 0, scale, 1)
    return errors.max() / np.finfo(x.dtype).eps


@contextmanager
def at_small_scale(zeros=2):
    """So that small matrices are dissected, and their fronts shared among jobs and threads."""
    settings = {
        "ordering._FEWEST_TO_CUT": 6,
        "ordering._FEWEST_TO_CUT_FIRST": 12,
        "ordering._CUT_AGAIN_ABOVE": 0.0,
        "ordering._MULTILEVEL_ABOVE": 0.0,
        "analysis._FREE_ZEROS": zeros,
        "analysis._LEAST_JOB_WORK": 3e4,
        "analysis._SHARED_WORK": 2e4,
    }
    with ExitStack() as stack:
        for name, value in settings.items():
            stack.enter_context(mock.patch(f"tensorsmith.solvers.{name}", value))
        analysis.kept.clear()
        stack.callback(analysis.kept.clear)
        yield
