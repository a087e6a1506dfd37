"""PageRank, triangles, cores and neighbourhoods of a graph with 64-bit indices."""

import numpy as np
import scipy.sparse as sp

rng = np.random.default_rng(0)
n, edges = 400_000, 3_000_000
sources = (n * rng.random(edges) ** 1.3).astype(np.int64)
is_local = rng.random(edges) < 0.7
targets = np.where(is_local, sources + rng.integers(1, 60, edges), rng.integers(n, size=edges)) % n
links = sp.csr_array((np.ones(edges), (sources, targets)), shape=(n, n))
a = ((links + links.T) > 0).astype(np.float64)

walk = sp.diags_array(1 / np.maximum(links.sum(axis=1), 1)) @ links
rank = np.full(n, 1 / n)
for _ in range(60):
    rank = 0.85 * (rank @ walk)
    rank += (1 - rank.sum()) / n
print(rank.max())

triangles = 0
for start in range(0, n, 100_000):
    block = a[start : start + 100_000]
    triangles += (block @ a).multiply(block).sum()
print(triangles / 6)

core = a
for k in range(6, 13):
    is_kept = core.sum(axis=1) >= k
    core = core[is_kept][:, is_kept]
print(core.shape[0], core.nnz)

for _ in range(5):
    members = np.sort(rng.choice(n, n // 3, replace=False))
    subgraph = a[members][:, members]
    print((subgraph @ subgraph).multiply(subgraph).sum() / 6)
