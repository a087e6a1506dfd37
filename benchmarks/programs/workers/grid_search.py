"""A grid search over a text classifier, with one of joblib's workers on each core."""

import numpy as np
import scipy.sparse as sp
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

rng = np.random.default_rng(0)
documents, vocabulary, length, topics = 20_000, 10_000, 100, 6
labels = rng.integers(topics, size=documents)
words = (vocabulary ** rng.random((documents, length)) ** 0.6).astype(np.int32) - 1
words[:, :6] = (words[:, :6] + 997 * labels[:, None]) % vocabulary
arrays = np.ones(words.size), words.ravel(), np.arange(documents + 1) * length
counts = sp.csr_matrix(arrays, shape=(documents, vocabulary))
counts.sum_duplicates()

steps = [
    ("weigh", TfidfTransformer()),
    ("reduce", "passthrough"),
    ("fit", LogisticRegression(max_iter=300)),
]
grid = {"reduce": ["passthrough", TruncatedSVD(30, random_state=0)], "fit__C": [0.3, 1, 3, 10]}
search = GridSearchCV(Pipeline(steps), grid, cv=3, n_jobs=-1).fit(counts, labels)
print(search.best_score_)
