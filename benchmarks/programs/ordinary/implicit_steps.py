"""A reaction that spreads by diffusion: factor once, and solve at each step."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import splu

n, step = 320, 0.05
line = sp.diags([1.0, -2.0, 1.0], [-1, 0, 1], shape=(n, n))
laplacian = sp.kron(sp.identity(n), line) + sp.kron(line, sp.identity(n))
unit = sp.identity(n * n)
implicit, explicit = splu((unit - step * laplacian).tocsc()), (unit + step * laplacian).tocsr()
density = (np.random.default_rng(0).random(n * n) < 0.001).astype(float)
for _ in range(300):
    density = implicit.solve(explicit @ density + step * density * (1 - density))
print(density.mean())
