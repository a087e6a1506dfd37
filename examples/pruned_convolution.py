"""Run a pruned convolution as one sparse product with the windows of a whole batch."""

import numpy as np
import scipy.signal

import tensorsmith as ts

rng = np.random.default_rng(0)
images = rng.standard_normal((4, 16, 28, 28), np.float32)  # NCHW
filters = rng.standard_normal((32, 16, 3, 3), np.float32)
filters[np.abs(filters) < 1.6] = 0

weights = ts.to_sparse(filters.reshape(32, -1))
windows = ts.unfold(images, 3, padding=1)  # (4, 144, 784)
features = ts.matmul(weights, windows).reshape(4, 32, 28, 28)

padded = np.pad(images, [(0, 0), (0, 0), (1, 1), (1, 1)])
plain = [[scipy.signal.correlate(x, each, "valid")[0] for each in filters] for x in padded]
np.testing.assert_allclose(features, plain, atol=1e-4)
print(f"{weights.nnz / filters.size:.0%} of the weights give features of shape {features.shape}.")
