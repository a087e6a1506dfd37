"""scanpy's preprocessing of single cells, as far as their principal components."""

import numpy as np
import scanpy as sc
import scipy.sparse as sp

rng = np.random.default_rng(0)
genes = 10_000
rates = rng.lognormal(-3, 1.3, genes)
kinds = [rates * rng.lognormal(0, 0.6, genes) for _ in range(8)]
samples = [sp.csr_matrix(rng.poisson(kind, (250, genes)).astype(np.float32)) for kind in kinds]
counts = sp.vstack(samples, format="csr")[rng.integers(2000, size=20_000)]

cells = sc.AnnData(counts)
sc.pp.filter_cells(cells, min_genes=200)
sc.pp.filter_genes(cells, min_cells=20)
sc.pp.normalize_total(cells, target_sum=1e4)
sc.pp.log1p(cells)
sc.pp.highly_variable_genes(cells, n_top_genes=2000, subset=True)
sc.pp.pca(cells, n_comps=30)
print(*cells.shape, cells.uns["pca"]["variance_ratio"].sum())
