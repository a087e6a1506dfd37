"""Reconstructing a phantom from noisy projections, by `lsqr` and `lsmr`."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import lsmr, lsqr

side, angles = 192, 120
y, x = np.mgrid[:side, :side] - (side - 1) / 2
phantom = (np.hypot(x, 1.2 * y) < 0.45 * side) - 0.6 * (np.hypot(x - 20, y + 10) < 0.15 * side)
pixels, detectors = np.arange(side**2), int(1.5 * side)
views = []
for angle in np.linspace(0, np.pi, angles, endpoint=False):
    position = (x * np.cos(angle) + y * np.sin(angle)).ravel() + detectors / 2
    left = np.floor(position).astype(int)
    weights = np.concatenate([1 + left - position, position - left])
    cells = np.concatenate([left, left + 1]), np.tile(pixels, 2)
    views.append(sp.coo_array((weights, cells), shape=(detectors, side**2)))
projection = sp.vstack(views).tocsr()

rng = np.random.default_rng(0)
measured = projection @ phantom.ravel() + rng.normal(0, 0.5, projection.shape[0])
for damp in 1.0, 4.0:
    image = lsqr(projection, measured, damp=damp, iter_lim=120)[0]
    print(np.linalg.norm(image - phantom.ravel()))

step = sp.diags_array([-1.0, 1.0], offsets=[0, 1], shape=(side - 1, side))
gradient = sp.vstack([sp.kron(step, sp.eye_array(side)), sp.kron(sp.eye_array(side), step)])
smoothed = sp.vstack([projection, 5 * gradient]).tocsr()
image = lsmr(smoothed, np.concatenate([measured, np.zeros(gradient.shape[0])]), maxiter=150)[0]
print(np.linalg.norm(image - phantom.ravel()))
