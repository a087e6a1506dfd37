"""Find the largest singular values with SciPy's `svds`, on the plain and on the tuned matrix."""

import argparse
import timeit

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import svds

import tensorsmith as ts

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--matrix", help="any matrix of more than 10 rows and columns")
options = parser.parse_args()

if options.matrix:
    a = sp.csr_array(ts.read(options.matrix)) * 1.0  # svds takes no integers
else:
    # Counts, as of words in documents.
    a = sp.random_array((20_000, 3_000), density=0.02, format="csr", rng=np.random.default_rng(0))
    a.data = np.ceil(-3 * np.log(a.data))


def singular_values(matrix: object) -> np.ndarray:
    return svds(matrix, k=10, tol=1e-6, rng=0, return_singular_vectors=False)


op = ts.tune(a)
values = singular_values(op)  # the first product with op.T tunes that side
np.testing.assert_allclose(np.sort(values), np.sort(singular_values(a)), rtol=1e-5)
plain, tuned = (
    min(timeit.repeat(lambda m=m: singular_values(m), number=1, repeat=2)) for m in (a, op)
)
print(op)
print("Singular values:", np.sort(values)[::-1].round(2))
print(f"Found in {tuned:.3f} s: {plain / tuned:.1f} times SciPy's speed.")
