"""Rank a graph's vertices by power iteration, on the plain and on the tuned matrix."""

import argparse
import timeit

import numpy as np
import scipy.sparse as sp

import tensorsmith as ts

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--matrix", help="a square matrix: entry (i, j) is a link from i to j")
options = parser.parse_args()

if options.matrix:
    links = sp.csr_array(ts.read(options.matrix))
else:
    ends = (60_000 * np.random.default_rng(0).random((2, 1_000_000)) ** 2).astype(np.int32)
    links = sp.csr_array((np.ones(1_000_000), ends), shape=(60_000, 60_000))

# Dividing the ranks by the degrees, and not the matrix, leaves its values all equal. The tuned
# operator then stores none.
incoming = ts.convert((links != 0).T, "csr").astype(float)
degrees = incoming.sum(axis=0)
shares, is_dead_end = 1 / np.maximum(degrees, 1), degrees == 0


def pagerank(matrix: object, damping: float = 0.85) -> np.ndarray:
    ranks = np.full(len(degrees), 1 / len(degrees))
    for _ in range(100):
        anywhere = (1 - damping + damping * ranks[is_dead_end].sum()) / len(ranks)
        ranks = damping * (matrix @ (ranks * shares)) + anywhere
    return ranks


op = ts.tune(incoming)
ranks = pagerank(op)
np.testing.assert_allclose(ranks, pagerank(incoming))
plain, tuned = (
    min(timeit.repeat(lambda m=m: pagerank(m), number=1, repeat=3)) for m in (incoming, op)
)
print(op)
print("Top vertices:", np.argsort(-ranks)[:5])
print(f"100 iterations in {tuned:.3f} s: {plain / tuned:.1f} times SciPy's speed.")
