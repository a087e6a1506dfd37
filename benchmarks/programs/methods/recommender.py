"""Item-to-item recommendations, and a low-rank model of the same ratings."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import svds

rng = np.random.default_rng(0)
users, items, events = 200_000, 5_000, 5_000_000
who = (users * rng.random(events) ** 1.5).astype(np.int32)
what = (items * rng.random(events) ** 2.5).astype(np.int32)
stars = rng.integers(1, 6, events).astype(np.float32)
ratings = sp.csr_matrix((stars, (who, what)), shape=(users, items))

norms = np.sqrt(np.ravel(ratings.multiply(ratings).sum(axis=0)))
unit = ratings.multiply(1 / norms).tocsr()
similar = (unit.T @ unit).tocsr()
similar = similar.multiply(similar > 0.015).tocsr()

best = 0
for start in range(0, 40_000, 2_000):
    seen = ratings[start : start + 2_000]
    scores = (seen @ similar).toarray()
    scores[seen.nonzero()] = 0
    best += scores.max(axis=1).sum(dtype=np.float64)
print(best)

_, strengths, _ = svds(ratings, k=16, random_state=0)
print(strengths.max())
