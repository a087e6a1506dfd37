"""Count how often each pair of genes is seen in one cell: a sparse product that is nearly dense."""

import timeit

import numpy as np
import scipy.sparse as sp

import tensorsmith as ts

seen = sp.random_array((1000, 3000), density=0.1, format="csr", rng=0).astype(bool)


def together() -> np.ndarray:
    # In bool, every count would stop at True.
    return ts.matmul(seen, seen.T, format="dense", dtype=np.float64)


def with_scipy() -> np.ndarray:
    return (seen.astype(float) @ seen.T).toarray()


assert np.array_equal(together(), with_scipy())
ours, theirs = (timeit.timeit(call, number=1) for call in (together, with_scipy))
print(f"The Gram matrix took {ours * 1e3:.0f} ms, {theirs / ours:.0f} times less than with SciPy.")
