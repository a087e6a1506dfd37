"""Training two layers of graph convolution in float32, with gradients by hand."""

import numpy as np
import scipy.sparse as sp

rng = np.random.default_rng(0)
n, edges, features, hidden, classes = 100_000, 1_200_000, 64, 32, 10
labels = np.arange(n) % classes
sources = rng.integers(n, size=edges)
steps = rng.integers(n // classes, size=edges) * classes + (rng.random(edges) < 0.3)
a = sp.csr_matrix((np.ones(edges, np.float32), (sources, (sources + steps) % n)), shape=(n, n))
a = a.maximum(a.T) + sp.identity(n, np.float32, "csr")
scale = sp.diags(1 / np.sqrt(np.ravel(a.sum(axis=1))))
a = scale @ a @ scale

x = rng.standard_normal((n, features), np.float32)
x[np.arange(n), labels] += 1
w1 = 0.1 * rng.standard_normal((features, hidden), np.float32)
w2 = 0.1 * rng.standard_normal((hidden, classes), np.float32)
for _ in range(40):
    h = np.maximum(a @ (x @ w1), 0)
    p = np.exp(a @ (h @ w2))
    p /= p.sum(axis=1, keepdims=True)
    loss = -np.log(p[np.arange(n), labels]).mean()
    p[np.arange(n), labels] -= 1
    outer = a.T @ p
    inner = a.T @ ((outer @ w2.T) * (h > 0))
    w2 -= 2 / n * (h.T @ outer)
    w1 -= 2 / n * (x.T @ inner)
print(loss)
