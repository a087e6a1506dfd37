"""Heat flow in a cube of trilinear elements: assembly, boundary conditions and implicit steps."""

import itertools

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import cg

n = 56
nodes = np.arange((n + 1) ** 3).reshape(n + 1, n + 1, n + 1)
corners = itertools.product((0, 1), repeat=3)
elements = np.stack([nodes[i : n + i, j : n + j, k : n + k].ravel() for i, j, k in corners], 1)
rows, columns = np.repeat(elements, 8, axis=1).ravel(), np.tile(elements, 8).ravel()
k1, m1 = np.array([[1, -1], [-1, 1]]) * n, np.array([[2, 1], [1, 2]]) / (6 * n)
stiffness = sum(np.kron(a, np.kron(b, c)) for a, b, c in [(k1, m1, m1), (m1, k1, m1), (m1, m1, k1)])
mass = np.kron(m1, np.kron(m1, m1))
free = nodes[1:-1, 1:-1, 1:-1].ravel()


def assemble(element_matrix, coefficients):
    values = np.outer(coefficients, element_matrix).ravel()
    matrix = sp.coo_matrix((values, (rows, columns)), shape=(nodes.size, nodes.size)).tocsr()
    return matrix[free][:, free]


m = assemble(mass, np.ones(len(elements)))
temperature = np.zeros(nodes.size)
for _ in range(8):
    conductivity = 1 + 5 * temperature[elements[:, 0]]
    a = m + 0.05 * assemble(stiffness, conductivity)
    load = m @ (temperature[free] + 0.5)
    temperature[free], _ = cg(a, load, M=sp.diags(1 / a.diagonal()), rtol=1e-10)
    print(temperature.max())
