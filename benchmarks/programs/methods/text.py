"""Tf-idf, a classifier, topics and nearest documents."""

import numpy as np
import scipy.sparse as sp
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB

rng = np.random.default_rng(0)
documents, vocabulary, length, topics = 50_000, 30_000, 150, 8
labels = rng.integers(topics, size=documents)
words = (vocabulary ** rng.random((documents, length)) ** 0.6).astype(np.int32) - 1
words[:, :12] = (words[:, :12] + 997 * labels[:, None]) % vocabulary
arrays = np.ones(words.size), words.ravel(), np.arange(documents + 1) * length
counts = sp.csr_matrix(arrays, shape=(documents, vocabulary))
counts.sum_duplicates()
counts = counts[:, counts.getnnz(axis=0) < documents // 8]
x = TfidfTransformer(sublinear_tf=True).fit_transform(counts)

is_training = rng.random(documents) < 0.8
for model in MultinomialNB(), LogisticRegression(C=3, tol=1e-6, max_iter=300):
    model.fit(x[is_training], labels[is_training])
    print(model.score(x[~is_training], labels[~is_training]))
print(TruncatedSVD(40, random_state=0).fit(x).singular_values_[0])

for start in range(0, 1500, 500):
    similarities = x[start : start + 500] @ x.T
    print((similarities > 0.05).nnz, similarities.max(axis=1).sum())
