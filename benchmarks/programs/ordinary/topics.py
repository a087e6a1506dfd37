"""Topics in documents, with scikit-learn. Most of the time is in its own loops."""

import numpy as np
from sklearn.decomposition import NMF, TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer

rng = np.random.default_rng(0)
vocabulary = np.array([f"word{number}" for number in range(20_000)])
documents = []
for topic in rng.integers(12, size=15_000):
    words = (len(vocabulary) ** rng.random(120) ** 0.6).astype(int) - 1
    words[:30] = (words[:30] + 1_499 * topic) % len(vocabulary)
    documents.append(" ".join(vocabulary[words]))

x = TfidfVectorizer(min_df=3, max_df=0.5).fit_transform(documents)
print(TruncatedSVD(50, random_state=0).fit(x).explained_variance_ratio_.sum())
print(NMF(12, init="nndsvda", max_iter=150, tol=1e-6, random_state=0).fit(x).reconstruction_err_)
