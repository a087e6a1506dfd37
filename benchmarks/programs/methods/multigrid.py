"""Smoothed aggregation for diffusion and for elasticity. The smoothers are pyamg's own loops."""

import numpy as np
import pyamg

np.random.seed(0)  # pyamg draws from the global generator
problems = (pyamg.gallery.poisson((70, 70, 70), format="csr"), None)
for a, modes in problems, pyamg.gallery.linear_elasticity((300, 300)):
    solver = pyamg.smoothed_aggregation_solver(a, B=modes)
    for seed in range(3):
        b = np.random.default_rng(seed).random(a.shape[0])
        print(np.linalg.norm(solver.solve(b, tol=1e-9, accel="cg")))
