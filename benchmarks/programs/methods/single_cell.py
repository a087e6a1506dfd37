"""Quality control, normalization, variable genes and PCA on a matrix of counts."""

import numpy as np
import scipy.sparse as sp
from sklearn.decomposition import TruncatedSVD

rng = np.random.default_rng(0)
cells, genes = 3_000, 12_000
rates = rng.lognormal(-3.2, 1.3, genes).astype(np.float32)
sample = sp.csr_matrix(rng.poisson(rates, (cells // 6, genes)).astype(np.float32))
counts = sp.vstack([sample[rng.permutation(sample.shape[0])] for _ in range(90)], format="csr")
is_mitochondrial = np.arange(genes) % 100 == 0

for least_genes in 400, 700, 850:
    totals = np.ravel(counts.sum(axis=1))
    detected = np.ravel((counts > 0).sum(axis=1))
    mitochondrial = np.ravel(counts[:, is_mitochondrial].sum(axis=1)) / totals
    x = counts[(detected > least_genes) & (mitochondrial < 0.2)]
    x = x[:, x.getnnz(axis=0) >= 100]
    x = sp.diags(1e4 / np.ravel(x.sum(axis=1))).astype(np.float32) @ x
    x = x.log1p()
    mean = np.ravel(x.mean(axis=0))
    variance = np.ravel(x.power(2).mean(axis=0)) - mean**2
    groups = rng.integers(8, size=x.shape[0])
    markers = [np.ravel(x[groups == group].mean(axis=0)) - mean for group in range(8)]
    variable = x[:, np.sort(np.argsort(-variance.round(3), kind="stable")[:2000])]
    svd = TruncatedSVD(20, n_iter=4, random_state=0).fit(variable)
    print(x.shape[0], x.nnz, variance.sum(), np.abs(markers).sum(), svd.singular_values_[0])
