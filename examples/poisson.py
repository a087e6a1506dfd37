"""Solve a Poisson problem with SciPy's `cg`, on the plain and on the tuned matrix."""

import argparse
import timeit

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import cg

import tensorsmith as ts

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--matrix", help="a symmetric positive definite matrix to use instead")
options = parser.parse_args()

if options.matrix:
    a = sp.csr_array(ts.read(options.matrix), dtype=float)
else:
    line = sp.diags_array([-1.0, 2, -1], offsets=[-1, 0, 1], shape=(60, 60))
    a = sp.csr_array(sp.kronsum(sp.kronsum(line, line), line))  # a 60 x 60 x 60 grid
b = np.ones(a.shape[0])

op = ts.tune(a)
print(op.report)


def solve(matrix: object) -> np.ndarray:
    return cg(matrix, b, rtol=1e-8, maxiter=2000)[0]


residual = np.linalg.norm(a @ solve(op) - b) / np.linalg.norm(b)
plain, tuned = (min(timeit.repeat(lambda m=m: solve(m), number=1, repeat=3)) for m in (a, op))
print(
    f"\nRelative residual {residual:.1e} in {tuned:.3f} s: {plain / tuned:.1f} times SciPy's speed."
)
