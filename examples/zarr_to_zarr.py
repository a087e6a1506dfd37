"""Segment an image from one Zarr array into another, and go on after a failure. Needs zarr."""

import tempfile
from pathlib import Path

import numpy as np
import zarr
from scipy import ndimage

import tensorsmith as ts

RADIUS = 4


def segment(channels: np.ndarray) -> np.ndarray:
    """Stands in for a network: it pads with zeros, scores each class, and picks the best."""
    scores = ndimage.gaussian_filter(channels, 1.5, mode="constant", radius=RADIUS, axes=(1, 2))
    return scores.argmax(0)


def unreliable(channels: np.ndarray, position) -> np.ndarray:
    if position.number == 13:
        raise MemoryError("the device is out of memory")
    return segment(channels)


with tempfile.TemporaryDirectory() as folder:
    pixels = np.random.default_rng(0).random((3, 1000, 1300), np.float32)
    image = zarr.create_array(Path(folder, "image.zarr"), data=pixels, chunks=(3, 256, 256))
    labels = zarr.create_array(
        Path(folder, "labels.zarr"), shape=image.shape[1:], chunks=(256, 256), dtype=np.uint8
    )

    options = {"halo": RADIUS, "axes": (1, 2), "boundary": "none", "out": labels, "workers": 2}
    try:
        ts.map_tiles(unreliable, image, 256, with_position=True, **options)
    except MemoryError as error:
        print(*error.__notes__, sep="\n")
        ts.map_tiles(segment, image, 256, start=error.start_tile, **options)

    np.testing.assert_array_equal(labels[...], segment(pixels))
    print(f"{labels.nchunks} chunks of labels, the same as from one run on the whole image.")
