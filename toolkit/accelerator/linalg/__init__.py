"""The adapter for `scipy.sparse.linalg`. Its algorithms are imported on first use."""

from tensorsmith.accelerator.linalg import (  # noqa: F401  # each registers its operations
    direct,
    exponential,
    iterative,
    triangular,
)
