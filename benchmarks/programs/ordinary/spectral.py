"""Spectral clustering of points on rings, with scikit-learn."""

import numpy as np
from sklearn.cluster import SpectralClustering
from sklearn.metrics import adjusted_rand_score

rng = np.random.default_rng(0)
rings, angles = rng.integers(4, size=60_000), rng.uniform(0, 2 * np.pi, 60_000)
radii = 1 + rings + rng.normal(0, 0.14, len(rings))
points = np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])
model = SpectralClustering(4, affinity="nearest_neighbors", n_neighbors=20, random_state=0)
print(round(adjusted_rand_score(rings, model.fit_predict(points)), 2))
