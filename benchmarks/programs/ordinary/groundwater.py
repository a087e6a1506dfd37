"""Flow through random rock by finite volumes, and `cg` with a diagonal preconditioner."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import cg

n, rng = 64, np.random.default_rng(0)
cells = np.arange(n**3).reshape(n, n, n)
inlet, outlet = cells[0].ravel(), cells[-1].ravel()
for _ in range(4):
    permeability = rng.lognormal(0, 1, n**3)
    rows, columns, values = [inlet, outlet], [inlet, outlet], [2 * permeability[inlet]]
    values.append(2 * permeability[outlet])
    for axis in range(3):
        left, right = np.delete(cells, -1, axis).ravel(), np.delete(cells, 0, axis).ravel()
        flow = 2 / (1 / permeability[left] + 1 / permeability[right])
        rows += left, right, left, right
        columns += left, right, right, left
        values += flow, flow, -flow, -flow
    entries = np.concatenate(values), (np.concatenate(rows), np.concatenate(columns))
    a = sp.coo_matrix(entries).tocsr()
    b = np.zeros(n**3)
    b[inlet] = 2 * permeability[inlet]
    pressure, info = cg(a, b, M=sp.diags(1 / a.diagonal()), rtol=1e-9)
    print(info, 2 * permeability[outlet] @ pressure[outlet])
