"""A Markov chain of two queues, built entry by entry: its course, and where it settles."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import spsolve

room = 400
rates = sp.lil_matrix((room**2, room**2))
for first in range(room):
    for second in range(room):
        state = first * room + second
        if first + 1 < room:
            rates[state, state + room] = 0.95
        if first and second + 1 < room:
            rates[state, state - room + 1] = 1.0
        if second:
            rates[state, state - 1] = 0.98
rates = rates.tocsr()
generator = rates - sp.diags(np.ravel(rates.sum(axis=1)))

step = (sp.identity(room**2) + generator / 3).T.tocsr()
chances = np.full(room**2, 1 / room**2)
for _ in range(3000):
    chances = step @ chances
waiting = np.add(*np.divmod(np.arange(room**2), room))
print(chances @ waiting)

balance = generator.T.tocsc()
settled = np.append(1, spsolve(balance[1:, 1:], -balance[1:, [0]].toarray().ravel()))
print(settled @ waiting / settled.sum())
