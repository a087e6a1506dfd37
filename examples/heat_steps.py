"""Implicit steps of heat flow in a cube: one factorization and many solves, beside SuperLU."""

import time

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import splu

import tensorsmith as ts

SIDE, STEPS = 20, 50
line = sp.diags_array([-1.0, 2, -1], offsets=[-1, 0, 1], shape=(SIDE, SIDE))
a = sp.csc_array(sp.eye_array(SIDE**3) + 0.5 * sp.kronsum(sp.kronsum(line, line), line))


def cool(factorize) -> tuple[np.ndarray, float]:
    start = time.perf_counter()
    factors, temperature = factorize(a), np.ones(SIDE**3)
    for _ in range(STEPS):
        temperature = factors.solve(temperature)
    return temperature, time.perf_counter() - start


ts.solve(a[1:, 1:], np.ones(SIDE**3 - 1))  # so that loading the kernels is not timed
(ours, our_seconds), (theirs, their_seconds) = cool(ts.factorize), cool(splu)
assert np.allclose(ours, theirs)
print(ts.factorize(a))
gain = their_seconds / our_seconds
print(f"{STEPS} steps in {our_seconds:.3f} s: {gain:.1f} times SuperLU's speed.")
