"""Blur an image that stays on disk, tile by tile, and get what SciPy gives for the whole."""

import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
from numpy.lib.format import open_memmap
from scipy import ndimage

import tensorsmith as ts

SIGMA, RADIUS = 2.0, 8


def blur(image: np.ndarray) -> np.ndarray:
    return ndimage.gaussian_filter(image, SIGMA, radius=RADIUS, axes=(0, 1), output=np.float32)


with tempfile.TemporaryDirectory() as folder:
    photo = open_memmap(Path(folder) / "photo.npy", "w+", np.uint8, (2001, 1503, 3))
    photo[...] = np.random.default_rng(0).integers(0, 256, photo.shape, np.uint8)
    blurred = open_memmap(Path(folder) / "blurred.npy", "w+", np.float32, photo.shape)

    ts.transpose(photo[:1])  # loads the copy engine, so that it is not counted below
    tracemalloc.start()
    # What SciPy calls "reflect" is NumPy's "symmetric".
    ts.map_tiles(blur, photo, 256, halo=RADIUS, axes=(0, 1), out=blurred)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    np.testing.assert_array_equal(blurred, blur(photo))
    print(f"Blurred {blurred.nbytes / 1e6:.0f} MB in {peak / 1e6:.1f} MB of memory, with no seam.")
    del photo, blurred  # Windows cannot remove a mapped file
