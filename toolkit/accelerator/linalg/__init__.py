"""The adapter for `scipy.sparse.linalg`. Its algorithms are imported on first use."""

from tensorsmith.accelerator.linalg import direct, triangular  # noqa: F401  # each registers its own
