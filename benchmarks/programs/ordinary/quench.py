"""A chain of spins after a quench: complex `kron`, and `expm_multiply`."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import expm_multiply

spins = 17
pauli = [
    sp.csr_matrix(each, dtype=complex)
    for each in ([[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]])
]


def on_site(operator, site):
    before, after = sp.identity(2**site), sp.identity(2 ** (spins - site - 1))
    return sp.kron(sp.kron(before, operator, format="csr"), after, format="csr")


sx, sy, sz = ([on_site(each, site) for site in range(spins)] for each in pauli)
hamiltonian = sp.csr_matrix((2**spins, 2**spins), dtype=complex)
for site in range(spins - 1):
    hamiltonian += sx[site] @ sx[site + 1] + sy[site] @ sy[site + 1] + 0.7 * sz[site] @ sz[site + 1]
hamiltonian += 0.4 * sum(sx)
imbalance = sum((-1) ** site * sz[site] for site in range(spins)) / spins

state = np.zeros(2**spins, complex)
state[int("01" * spins, 2) % 2**spins] = 1
for _ in range(12):
    state = expm_multiply(-0.25j * hamiltonian, state)
    print(round(2 + np.vdot(state, imbalance @ state).real, 6))
