"""Count a graph's triangles by computing only the entries of a product that are edges."""

import argparse

import scipy.sparse as sp

import tensorsmith as ts

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--matrix", help="the symmetric adjacency matrix of a graph")
path = parser.parse_args().matrix
graph = ts.read(path) if path else sp.random_array((5000, 5000), density=0.01, rng=0)

lower = (sp.tril(graph, -1, "csr") != 0).astype(float)
paths = ts.matmul(lower, lower, mask=lower)
whole = lower @ lower
assert paths.sum() == whole.multiply(lower).sum()
print(f"{paths.sum():,.0f} triangles, from {paths.nnz:,} entries in place of {whole.nnz:,}.")
