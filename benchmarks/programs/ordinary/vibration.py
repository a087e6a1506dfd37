"""The lowest modes of an L-shaped membrane, by shift-invert `eigsh` and by `lobpcg`."""

import warnings

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator, eigsh, lobpcg, splu

n = 400
line = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(n, n)) * n**2
rows, columns = np.divmod(np.arange(n * n), n)
is_inside = (rows < n // 2) | (columns < n // 2)
stiffness = sp.kronsum(line, line, format="csr")[is_inside][:, is_inside].tocsc()
rng = np.random.default_rng(0)
print(*eigsh(stiffness, 20, sigma=0, v0=rng.random(stiffness.shape[0]))[0][[0, -1]])

solve = splu(stiffness).solve
inverse = LinearOperator(stiffness.shape, solve, matmat=solve)
start = rng.standard_normal((stiffness.shape[0], 8))
with warnings.catch_warnings(action="ignore"):
    print(lobpcg(stiffness, start, M=inverse, largest=False, tol=1e-4, maxiter=30)[0].min())
