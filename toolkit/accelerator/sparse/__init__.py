"""The adapter for `scipy.sparse`. It is imported with SciPy, and its algorithms on first use."""

from tensorsmith.accelerator.sparse import (  # noqa: F401  # each registers its operations
    composition,
    conversions,
    elementwise,
    indexing,
    order,
    products,
    reductions,
    values,
)
