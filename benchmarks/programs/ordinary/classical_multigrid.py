"""Anisotropic diffusion with pyamg, whose smoothers are its own loops."""

import numpy as np
import pyamg
from scipy.sparse.linalg import cg

stencil = pyamg.gallery.diffusion_stencil_2d(epsilon=0.01, theta=np.pi / 6, type="FE")
a = pyamg.gallery.stencil_grid(stencil, (600, 600), format="csr")
hierarchy = pyamg.ruge_stuben_solver(a)
for seed in range(2):
    b = np.random.default_rng(seed).random(a.shape[0])
    x, info = cg(a, b, M=hierarchy.aspreconditioner(), rtol=1e-8)
    print(info, x.max())
