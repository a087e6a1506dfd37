"""The ground state of a chain of spins, and the evolution of a few states in imaginary time."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import eigsh, expm_multiply

spins = 17
states = np.arange(2**spins)
hamiltonian = sp.csr_array((len(states), len(states)))
for site in range(spins):
    pair = 1 << site | 1 << (site + 1) % spins
    is_aligned = np.isin(states & pair, (0, pair))
    flips = np.where(is_aligned, 0.1, 0.5), (states, states ^ pair)
    hamiltonian += sp.csr_array(flips, shape=hamiltonian.shape)
    hamiltonian += sp.diags_array(np.where(is_aligned, 0.25, -0.25))

rng = np.random.default_rng(0)
print(eigsh(hamiltonian, k=1, which="SA", v0=rng.random(len(states)), tol=1e-9)[0][0])
block = rng.standard_normal((len(states), 8))
for _ in range(4):
    block = expm_multiply(-0.5 * hamiltonian, block)
    block /= np.linalg.norm(block, axis=0)
    print(np.sum(block * (hamiltonian @ block)))
