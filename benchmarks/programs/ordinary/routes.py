"""Depots on a road network: who is reached, from where, and how."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import KDTree

rng = np.random.default_rng(0)
places = rng.random((120_000, 2))
lengths, nearest = KDTree(places).query(places, [2, 3, 4, 5])
minutes = 600 * lengths / rng.uniform(0.5, 1.5, lengths.shape)
ends = np.repeat(np.arange(len(places)), 4), nearest.ravel()
roads = sp.csr_array((minutes.ravel(), ends), shape=(len(places), len(places)))

count, labels = connected_components(roads, directed=False)
is_joined = labels == np.bincount(labels).argmax()
roads = roads[is_joined][:, is_joined]
depots = rng.choice(roads.shape[0], 150, replace=False)
times, previous = dijkstra(roads, directed=False, indices=depots, return_predecessors=True)
print(count, times.min(axis=0).mean(), times[:, depots].max())

turns = 0
for place in depots[1:]:
    while place != depots[0]:
        place, turns = previous[0, place], turns + 1
print(turns, np.isfinite(dijkstra(roads, False, depots, limit=30, min_only=True)).sum())
