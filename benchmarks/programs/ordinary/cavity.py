"""An atom in a leaking cavity, with QuTiP, which has sparse loops of its own."""

import numpy as np
import qutip

photons = 40
field = qutip.tensor(qutip.destroy(photons), qutip.qeye(2))
atom = qutip.tensor(qutip.qeye(photons), qutip.destroy(2))
hamiltonian = (
    field.dag() * field + atom.dag() * atom + 0.3 * (field.dag() * atom + field * atom.dag())
)
start = qutip.tensor(qutip.coherent(photons, 4), qutip.basis(2, 1))
losses = [0.1 * field, 0.2 * atom]
result = qutip.mesolve(
    hamiltonian, start, np.linspace(0, 100, 300), losses, e_ops=[field.dag() * field]
)
print(result.expect[0].mean())
