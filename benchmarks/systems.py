"""Square systems for the solvers' benchmark, as functions of their number of unknowns."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp
import scipy.spatial


def _line(size: int, *weights: float) -> Any:
    return sp.diags_array(weights, offsets=[-1, 0, 1], shape=(size, size), dtype=float)


def _side(unknowns: float, dimensions: int) -> int:
    return round(unknowns ** (1 / dimensions))


def poisson(unknowns: int, dimensions: int, drift: float = 0) -> Any:
    """On a grid. A drift adds convection, by central differences."""
    line = _line(_side(unknowns, dimensions), -1 - drift, 2, -1 + drift)
    return functools.reduce(sp.kronsum, [line] * dimensions)


def elasticity(unknowns: int, dimensions: int) -> Any:
    """Bilinear or trilinear elements, clamped all round."""
    side = _side(unknowns / dimensions, dimensions)
    mass, stiffness = _line(side, 1 / 6, 2 / 3, 1 / 6), _line(side, -1, 2, -1)
    slope = _line(side, -0.5, 0, 0.5)

    def derivatives(first: int, second: int) -> Any:
        own = {first: slope.T, second: slope} if first != second else {first: stiffness}
        factors = [own.get(axis, mass) for axis in range(dimensions)]
        return functools.reduce(functools.partial(sp.kron, format="csr"), factors)

    unit, axes = np.eye(dimensions), range(dimensions)
    terms = [
        sp.kron(derivatives(i, j), 2 * np.outer(unit[i], unit[j]) + unit * (i == j), format="bsr")
        for i in axes
        for j in axes
    ]
    return sum(terms[1:], terms[0])


def mesh(unknowns: int, dimensions: int) -> Any:
    """Linear elements on a Delaunay mesh of jittered points in random order, with some mass."""
    rng, side = np.random.default_rng(0), _side(unknowns, dimensions)
    points = np.indices([side] * dimensions).reshape(dimensions, -1).T
    points = rng.permutation(points + rng.uniform(-0.45, 0.45, points.shape))
    cells = scipy.spatial.Delaunay(points).simplices
    cells = cells[np.ptp(points[cells], axis=1).max(axis=1) < 3]  # not the hull's slivers
    corners = np.concatenate([np.ones((*cells.shape, 1)), points[cells]], axis=2)
    gradients = np.linalg.inv(corners)[:, 1:]
    local = gradients.mT @ gradients * np.abs(np.linalg.det(corners))[:, None, None]
    rows, columns = np.repeat(cells, dimensions + 1, 1), np.tile(cells, dimensions + 1)
    stiffness = sp.coo_array((local.ravel(), (rows.ravel(), columns.ravel())))
    return stiffness + 1e-3 * sp.eye_array(len(points))


def shifted(a: Any, shift: complex) -> Any:
    return a - shift * sp.eye_array(a.shape[0])


def stokes(unknowns: int, dimensions: int) -> Any:
    """On a staggered grid, with one pressure pinned."""
    side = _side(unknowns / (dimensions + 1), dimensions)
    difference = sp.eye_array(side, side - 1) - sp.eye_array(side, side - 1, k=-1)
    viscous, divergence = [], []
    for axis in range(dimensions):
        lines = [_line(side - (each == axis), -1, 2, -1) for each in range(dimensions)]
        viscous.append(functools.reduce(sp.kronsum, reversed(lines)))
        factors = [difference if each == axis else sp.eye_array(side) for each in range(dimensions)]
        divergence.append(functools.reduce(functools.partial(sp.kron, format="csr"), factors))
    constraints = sp.hstack(divergence, format="csr")[1:]
    return sp.block_array([[sp.block_diag(viscous), constraints.T], [constraints, None]])


Systems = dict[str, tuple[Callable[[int], Any], int]]

DEFINITE: Systems = {
    "Poisson 2-D, 4k": (lambda n: poisson(n, 2), 4_000),
    "Poisson 2-D, 50k": (lambda n: poisson(n, 2), 50_000),
    "Poisson 2-D, 500k": (lambda n: poisson(n, 2), 500_000),
    "Mesh 2-D, 100k": (lambda n: mesh(n, 2), 100_000),
    "Elasticity 2-D, 80k": (lambda n: elasticity(n, 2), 80_000),
    "Poisson 3-D, 4k": (lambda n: poisson(n, 3), 4_000),
    "Poisson 3-D, 27k": (lambda n: poisson(n, 3), 27_000),
    "Mesh 3-D, 20k": (lambda n: mesh(n, 3), 20_000),
    "Elasticity 3-D, 15k": (lambda n: elasticity(n, 3), 15_000),
}
OTHERS: Systems = {
    "Convection 2-D, 4k": (lambda n: poisson(n, 2, 0.5), 4_000),
    "Convection 2-D, 250k": (lambda n: poisson(n, 2, 0.5), 250_000),
    "Convection 3-D, 20k": (lambda n: poisson(n, 3, 0.5), 20_000),
    "Helmholtz 2-D, 100k": (lambda n: shifted(poisson(n, 2), 0.3), 100_000),
    "Damped mesh 2-D, 60k": (lambda n: shifted(mesh(n, 2), 0.3 + 0.01j), 60_000),
    "Damped 3-D, 15k": (lambda n: shifted(poisson(n, 3), 0.3 + 0.01j), 15_000),
    "Stokes 2-D, 50k": (lambda n: stokes(n, 2), 50_000),
    "Stokes 3-D, 15k": (lambda n: stokes(n, 3), 15_000),
    "Tridiagonal, 500k": (lambda n: poisson(n, 1, 0.5), 500_000),
}


def built(name: str, scale: float = 1) -> Any:
    make, unknowns = (DEFINITE | OTHERS)[name]
    a = sp.csc_array(make(round(unknowns * scale)))
    a.sum_duplicates()
    a.indptr, a.indices = a.indptr.astype(np.int32), a.indices.astype(np.int32)
    return a
