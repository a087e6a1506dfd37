"""The adapter for `scipy.ndimage`. Its algorithms are imported on first use."""

from tensorsmith.accelerator.ndimage import (  # noqa: F401  # each registers its operations
    filters,
    interpolation,
    morphology,
)
