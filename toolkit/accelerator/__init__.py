"""Puts our operations under SciPy's own functions, and takes them away again."""

# For each package of SciPy's, the adapter that is applied once the program has imported it.
ADAPTERS = {
    "scipy.sparse": "tensorsmith.accelerator.sparse",
    "scipy.sparse.linalg": "tensorsmith.accelerator.linalg",
    "scipy.sparse.csgraph": "tensorsmith.accelerator.csgraph",
    "scipy.ndimage": "tensorsmith.accelerator.ndimage",
}
