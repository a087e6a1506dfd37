"""Convection and diffusion in a vortex, by `gmres` and `bicgstab` with an incomplete LU."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator, bicgstab, gmres, spilu

n = 300
y, x = (np.mgrid[:n, :n].reshape(2, -1) + 1) / (n + 1)
second = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(n, n))
first, unit = sp.diags([-0.5, 0.5], [-1, 1], shape=(n, n)), sp.identity(n)
a = sp.kron(unit, second) + sp.kron(second, unit)
a += sp.diags(y - 0.5) @ sp.kron(unit, first) - sp.diags(x - 0.5) @ sp.kron(first, unit)
a = a.tocsc()
factors = spilu(a, drop_tol=1e-3, fill_factor=15)
m = LinearOperator(a.shape, factors.solve)
for centre in np.linspace(0.2, 0.8, 5):
    source = np.exp(-100 * ((x - centre) ** 2 + (y - 0.5) ** 2)) / n**2
    for solve in gmres, bicgstab:
        heat, info = solve(a, source, M=m, rtol=1e-8, maxiter=100)
        print(info, heat.max())
