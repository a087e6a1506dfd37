"""Random calls of each family of `scipy.ndimage`, for comparing the accelerator with SciPy."""

import warnings

import numpy as np
from scipy import ndimage

from support import IS_THOROUGH
from tensorsmith.kernels.runtime.target import BOUNDS_CHECKED

ALL_DTYPES = ["?", "u1", "i1", "u2", "i2", "i4", "f4", "f8"]
DTYPES = ALL_DTYPES if IS_THOROUGH else ["u1"] if BOUNDS_CHECKED else ["u1", "f8"]
MODES = ["reflect", "constant", "nearest", "mirror", "wrap", "grid-wrap", "grid-constant"]


class Case:
    """The same seed gives the same arguments."""

    def __init__(self, seed, dtype):
        self.rng, self.dtype = np.random.default_rng(seed), np.dtype(dtype)

    def one_of(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def shape(self, most_axes=4):
        rank = min(self.one_of(2, 2, 2, 3, 3, 4), most_axes)
        shape = self.rng.integers(1, 14 if rank < 4 else 6, rank)
        shape[self.rng.integers(rank)] = self.one_of(3, 20, 64, 70, 150)
        if rank == 2:
            shape[self.rng.integers(rank)] = self.one_of(5, 33, 128, 300)
        return tuple(shape.tolist())

    def disguised(self, x):
        reversed_ = np.flip(np.flip(x).copy())
        return self.one_of(x, x, x, np.asfortranarray(x), reversed_, np.repeat(x, 2, -1)[..., ::2])

    def image(self, most_axes=4):
        shape, rng = self.shape(most_axes), self.rng
        if self.dtype.kind == "b":
            return self.disguised(rng.random(shape) < 0.5)
        if self.dtype.kind != "f":
            limits = np.iinfo(self.dtype)
            ends = self.one_of((limits.min, limits.max), (20, 100))
            return self.disguised(rng.integers(*ends, shape, self.dtype, endpoint=True))
        x = (rng.standard_normal(shape) * self.one_of(1, 300)).astype(self.dtype)
        for odd in self.one_of([], [], [], [0.0], [-0.0], [0.0, -0.0], [np.nan], [np.inf]):
            x[rng.random(shape) < (0.01 if odd else 0.4)] = odd
        return self.disguised(x)

    def mask(self, shape):
        noise = self.rng.random(shape)
        for axis in range(noise.ndim * self.one_of(0, 1)):
            noise = (noise + np.roll(noise, 1, axis) + np.roll(noise, 2, axis)) / 3
        return noise < self.one_of(0.1, 0.45, 0.55, 0.6, 0.97)

    def objects(self, most_axes=3):
        mask = self.mask(self.shape(most_axes))
        return self.disguised(mask if self.one_of(0, 1) else (mask * 3).astype(self.dtype))

    def edges(self):
        return {"mode": self.one_of(*MODES), "cval": self.one_of(0, 0.0, 1, 50, 2.5, -7)}

    def output(self, x, shape=None):
        new = np.ones(x.shape if shape is None else shape, x.dtype)
        wide = np.float64 if IS_THOROUGH else None
        same = x if shape is None else None
        return self.one_of(None, None, wide, new, np.asfortranarray(new), same)

    def axes(self, x):
        count = min(3, self.one_of(x.ndim, x.ndim, x.ndim - 1))
        return tuple(sorted(self.rng.permutation(x.ndim)[:count].tolist()))

    def footprint(self, rank, most=5):
        footprint = self.rng.random(self.rng.integers(1, most + 1, rank)) < self.one_of(0.5, 0.8, 1)
        footprint.flat[self.rng.integers(footprint.size)] = True
        return footprint

    def origin(self, sizes):
        origins = [int(self.rng.integers(-(size // 2), (size - 1) // 2 + 1)) for size in sizes]
        return self.one_of(origins, [0] * len(sizes))

    def windowed(self, x, most=5):
        axes = self.axes(x)
        footprint = self.footprint(len(axes), most)
        options = {"origin": self.origin(footprint.shape), "axes": axes, "output": self.output(x)}
        return footprint, options | self.edges()


def linear(c):
    x = c.image()
    footprint, options = c.windowed(x)
    along = {"axis": c.one_of(*range(x.ndim)), "output": options["output"], **c.edges()}
    weights = c.rng.standard_normal(c.one_of(1, 2, 3, 4, 9))
    smoothing = {name: value for name, value in options.items() if name != "origin"}
    return c.one_of(
        lambda: ndimage.gaussian_filter(x, c.one_of(0.6, 2), c.one_of(0, 1, 2), **smoothing),
        lambda: ndimage.gaussian_laplace(x, 1, **c.edges()),
        lambda: ndimage.sobel(x, **along),
        lambda: ndimage.convolve1d(x, weights, origin=c.origin([len(weights)])[0], **along),
        lambda: ndimage.correlate(x, footprint * c.rng.standard_normal(footprint.shape), **options),
        lambda: ndimage.convolve(x, footprint / 3, **options),
    )()


def uniform(c):
    footprint, options = c.windowed(x := c.image(), most=12)
    return ndimage.uniform_filter(x, footprint.shape, **options)


def extremes(c):
    footprint, options = c.windowed(x := c.image(), c.one_of(4, 9))
    heights = c.rng.integers(0, 6, footprint.shape) * c.one_of(1, 1, -1, 0.5, 0.1)
    return c.one_of(
        lambda: ndimage.maximum_filter(x, footprint.shape, **options),
        lambda: ndimage.minimum_filter(x, footprint=footprint, **options),
        lambda: ndimage.grey_opening(x, footprint=footprint, **options),
        lambda: ndimage.grey_dilation(x, footprint=footprint, structure=heights, **options),
        lambda: ndimage.grey_erosion(x, structure=heights, **options),
    )()


def ranks(c):
    footprint, options = c.windowed(x := c.image())
    return ndimage.percentile_filter(x, c.one_of(50, 50, 20, 90), footprint=footprint, **options)


def connectivity(c, rank):
    structure = c.rng.random((3,) * rank) < 0.3
    usual = ndimage.generate_binary_structure(rank, c.one_of(1, 2, 3))
    return c.one_of(None, usual, usual, structure | np.flip(structure))


def binary(c):
    x = c.objects(4)
    footprint, options = c.windowed(x)
    options = {name: options[name] for name in ("origin", "axes", "output")}
    options |= {"mask": c.one_of(None, c.mask(x.shape)), "border_value": c.one_of(0, 1)}
    # SciPy's quicker way of iterating writes out of bounds if the structure outgrows the array.
    options["brute_force"] = min(x.shape) <= max(footprint.shape)
    function = c.one_of(ndimage.binary_erosion, ndimage.binary_dilation, ndimage.binary_closing)
    return function(x, footprint, c.one_of(1, 1, 2, 3), **options)


def spreading(c):
    x = np.pad(c.objects(), 1, "wrap")
    structure = connectivity(c, x.ndim)
    if structure is not None:
        structure[(1,) * x.ndim] = True
    if c.one_of(0, 1):
        return ndimage.binary_fill_holes(x, structure)
    seeds = c.rng.random(x.shape) < 0.01
    return ndimage.binary_propagation(seeds, structure, x != 0, border_value=c.one_of(0, 1))


def labels(c):
    x = c.objects()
    output = c.one_of(None, None, np.uint8, np.int64 if IS_THOROUGH else None)
    return ndimage.label(x, connectivity(c, x.ndim), output)


def distances(c):
    x = c.objects(4)
    sampling = c.one_of(None, None, 0.1, c.rng.choice([0.1, 0.3, 1, 2.5], x.ndim))
    return ndimage.distance_transform_edt(x, sampling)


def _spline(c):
    return {"order": c.one_of(0, 1, 3), "prefilter": c.one_of(True, True, False), **c.edges()}


def zooms(c):
    x, options = c.image(3), _spline(c)
    factors = c.rng.choice([0.5, 1, 1.3, 2], x.ndim)
    shifts = c.rng.choice([0, 0.5, -0.5, 1, -3.3, 0.2, 40, -41.7, 1e-16], x.ndim)
    return c.one_of(
        lambda: ndimage.zoom(x, factors, grid_mode=c.one_of(True, False), **options),
        lambda: ndimage.shift(x, shifts, c.output(x, x.shape), **options),
    )()


def warps(c):
    x, options = c.image(3 if IS_THOROUGH or c.dtype == "u1" else 2), _spline(c)
    matrix = np.eye(x.ndim) + c.rng.standard_normal((x.ndim, x.ndim)) * c.one_of(0.02, 1)
    points = (c.rng.uniform(-1.5, 2.5, (500, x.ndim)) * x.shape).T
    points = c.one_of(points, points.round(), (2 * points).round() / 2, points / 3)
    points = points.astype(c.one_of("f4", "f8") if IS_THOROUGH else "f8")
    return c.one_of(
        lambda: ndimage.affine_transform(x, matrix, c.rng.normal(0, 3, x.ndim), **options),
        lambda: ndimage.rotate(x, c.one_of(90, 17, 45), **options),
        lambda: ndimage.map_coordinates(x, points, **options),
    )()


FAMILIES = [linear, uniform, extremes, ranks, binary, spreading, labels, distances, zooms, warps]


def _as_bits(result):
    """All NaNs count as one."""
    if isinstance(result, tuple):
        return tuple(map(_as_bits, result))
    if not isinstance(result, np.ndarray):
        return result
    values = np.where(np.isnan(result), np.nan, result) if result.dtype.kind == "f" else result
    return result.dtype, result.shape, result.strides, values.tobytes()


def outcome(family, seed, dtype):
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            result = _as_bits(family(Case(seed, dtype)))
        except (RuntimeError, ValueError, TypeError) as error:
            result = type(error), str(error)
    return result, [str(each.message) for each in caught]
