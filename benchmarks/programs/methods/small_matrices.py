"""Many small systems, where there is nothing to gain."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import cg

rng, total = np.random.default_rng(0), 0.0
for _ in range(2500):
    n = 200
    positions = rng.integers(n, size=(2, 1000))
    b = sp.coo_array((rng.random(1000), positions), shape=(n, n)).tocsr()
    a = (b @ b.T + sp.eye_array(n))[10:, 10:]
    x, _ = cg(a, a.sum(axis=1) + 1, rtol=1e-8)
    for _ in range(50):
        x = 0.01 * (a @ x)
    total += x.sum() + a.multiply(a).max()
print(total)
