"""Counting and measuring cells in a microscope's frames, with ndimage and scikit-image."""

import numpy as np
from scipy import ndimage
from skimage import feature, filters, measure, morphology, segmentation

rng = np.random.default_rng(0)
shape = 1536, 2048
lighting = np.linspace(200, 500, shape[1], dtype=np.float32)
noise = rng.normal(0, 25, shape).astype(np.float32)


def frame():
    centres = np.zeros(shape, bool)
    centres[tuple(rng.integers(shape, size=(700, 2)).T)] = True
    cells = ndimage.binary_dilation(centres, morphology.disk(9)).astype(np.float32)
    return (lighting + 600 * ndimage.gaussian_filter(cells, 2) + noise).astype(np.uint16)


counts, areas, brightness = [], [], []
for _ in range(6):
    image = filters.median(frame(), morphology.disk(2))
    image = morphology.white_tophat(image, morphology.footprint_rectangle((41, 41)))
    smooth = filters.gaussian(image, 1.5, preserve_range=True)
    mask = smooth > filters.threshold_otsu(smooth)
    mask = ndimage.binary_fill_holes(ndimage.binary_opening(mask, morphology.disk(3)))
    depth = ndimage.distance_transform_edt(mask)
    peaks = np.zeros(shape, bool)
    peaks[tuple(feature.peak_local_max(depth, min_distance=7, threshold_abs=3).T)] = True
    cells = segmentation.watershed(-depth, ndimage.label(peaks)[0], mask=mask)
    table = measure.regionprops_table(cells, image, ["area", "intensity_mean"])
    counts.append(len(table["area"]))
    areas.append(table["area"].mean())
    brightness.append(table["intensity_mean"].mean())
print(sum(counts), np.mean(areas), np.mean(brightness))
