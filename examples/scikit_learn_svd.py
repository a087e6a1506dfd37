"""Give scikit-learn, which refuses a LinearOperator, a tuned matrix that is a SciPy array."""

import timeit

import numpy as np
import scipy.sparse as sp
from sklearn.decomposition import TruncatedSVD

import tensorsmith as ts

counts = sp.random_array((3000, 10_000), density=0.02, format="csr", rng=0)
counts.data = np.ceil(-3 * np.log(counts.data))
tuned = ts.tune(counts, format="csr").as_scipy()


def singular_values(matrix: object) -> np.ndarray:
    return TruncatedSVD(50, random_state=0).fit(matrix).singular_values_


np.testing.assert_allclose(singular_values(tuned), singular_values(counts))
plain, ours = (timeit.timeit(lambda m=m: singular_values(m), number=1) for m in (counts, tuned))
print(f"TruncatedSVD took {ours:.2f} s, against {plain:.2f} s on the plain matrix.")
