"""`scipy.ndimage` under the accelerator, against SciPy itself, fastscipy and OpenCV.

A peer that is not installed is left out. fastscipy needs Python 3.12 and SciPy 1.18.
"""

import argparse
import importlib.util
import statistics
import time
import zlib
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from race import print_table, race, started
from scipy import ndimage

OURS, SCIPY, RIVAL, OPENCV = "ours", "SciPy", "fastscipy", "cv2"
DISK = np.hypot(*np.ogrid[-5:6, -5:6]) <= 5
WEIGHTS = np.random.default_rng(0).random((5, 5))


class Job(NamedTuple):
    family: str
    name: str
    rank: int
    dtype: str
    call: Callable[[np.ndarray], Any]
    # Takes the module too.
    by_opencv: Callable[[Any, np.ndarray], Any] | None = None

    @property
    def title(self) -> str:
        return f"{self.name}, {self.rank}-D, {np.dtype(self.dtype)}"


def _of(function: str, *arguments: Any, **keywords: Any) -> Callable[[np.ndarray], Any]:
    """The name is looked up at each call, since an accelerator may rebind it."""
    return lambda x: getattr(ndimage, function)(x, *arguments, **keywords)


def _turned(x: np.ndarray, order: int) -> np.ndarray:
    matrix = np.eye(x.ndim) + 0.1 * (np.eye(x.ndim, k=1) - np.eye(x.ndim, k=-1))
    return ndimage.affine_transform(x, matrix, 3.5, order=order)


def _zoomed(x: np.ndarray, order: int) -> np.ndarray:
    return ndimage.zoom(x[tuple(slice(length // 2) for length in x.shape)], 2, order=order)


def _box(size: int) -> np.ndarray:
    return np.ones((size, size), np.uint8)


JOBS = [
    Job("linear", "Gaussian, sigma 2", 2, "f4", _of("gaussian_filter", 2)),
    Job("linear", "Gaussian, sigma 2", 2, "u1", _of("gaussian_filter", 2)),
    Job("linear", "Gaussian, sigma 2", 3, "u2", _of("gaussian_filter", 2)),
    Job("linear", "Sobel", 2, "f8", _of("sobel")),
    Job("linear", "uniform 9", 2, "f4", _of("uniform_filter", 9)),
    Job("linear", "uniform 5", 3, "u2", _of("uniform_filter", 5)),
    Job("linear", "correlate 5 x 5", 2, "f4", _of("correlate", WEIGHTS)),
    Job(
        "extremes",
        "maximum 9",
        2,
        "f4",
        _of("maximum_filter", 9),
        lambda cv, x: cv.dilate(x, _box(9)),
    ),
    Job(
        "extremes",
        "maximum 9",
        2,
        "u1",
        _of("maximum_filter", 9),
        lambda cv, x: cv.dilate(x, _box(9)),
    ),
    Job("extremes", "minimum 5", 3, "u2", _of("minimum_filter", 5)),
    Job("extremes", "erosion, disk 5", 2, "u2", _of("grey_erosion", footprint=DISK)),
    Job("ranks", "median 3", 2, "f4", _of("median_filter", 3), lambda cv, x: cv.medianBlur(x, 3)),
    Job("ranks", "median 5", 2, "u1", _of("median_filter", 5), lambda cv, x: cv.medianBlur(x, 5)),
    Job("ranks", "median 3", 3, "u2", _of("median_filter", 3)),
    Job(
        "ranks",
        "median 15, a tenth",
        2,
        "u1",
        lambda x: ndimage.median_filter(x[: len(x) // 10], 15),
    ),
    Job("binary", "dilation", 2, "?", _of("binary_dilation")),
    Job("binary", "dilation", 3, "?", _of("binary_dilation")),
    Job("binary", "opening, disk 5", 2, "?", _of("binary_opening", DISK)),
    Job("binary", "fill holes", 2, "?", _of("binary_fill_holes")),
    Job(
        "labels",
        "label",
        2,
        "?",
        _of("label"),
        lambda cv, x: cv.connectedComponents(x.view("u1"), None, 4),
    ),
    Job("labels", "label", 3, "?", _of("label")),
    Job("distances", "distances", 2, "?", _of("distance_transform_edt")),
    Job("distances", "distances", 3, "?", _of("distance_transform_edt")),
    Job("resampling", "affine, order 1", 2, "f4", partial(_turned, order=1)),
    Job("resampling", "affine, order 3", 2, "f4", partial(_turned, order=3)),
    Job("resampling", "affine, order 1", 3, "u2", partial(_turned, order=1)),
    Job("resampling", "zoom 2, order 1", 2, "u1", partial(_zoomed, order=1)),
    Job("resampling", "zoom 2, order 3", 2, "f4", partial(_zoomed, order=3)),
    Job("resampling", "zoom 2, order 1", 3, "u2", partial(_zoomed, order=1)),
    Job("resampling", "zoom 2, order 3", 3, "f4", partial(_zoomed, order=3)),
]


def smooth_noise(pixels: float, rank: int, dtype: str) -> np.ndarray:
    """Like a micrograph. As a mask, half of it is on."""
    proportions = np.array([0.85, 1.18] if rank == 2 else [0.6, 1.2, 1.39])
    shape = (proportions * pixels ** (1 / rank)).round().astype(int)
    noise = np.random.default_rng(0).random(shape, np.float32)
    for _ in range(2):
        ndimage.uniform_filter(noise, 7 if rank == 2 else 4, noise)
    if dtype == "?":
        return noise > 0.5
    noise = (noise - noise.min()) / np.ptp(noise)
    return (noise * (1 if dtype[0] == "f" else np.iinfo(dtype).max)).astype(dtype)


def _prepare(who: str, number: int, pixels: float, threads: int) -> tuple[Callable[[], Any], Any]:
    """A call, and a checksum of its answer."""
    job = JOBS[number]
    x = smooth_noise(pixels, job.rank, job.dtype)
    if who == OPENCV:
        opencv = importlib.import_module(OPENCV)
        opencv.setNumThreads(threads)
        return partial(job.by_opencv, opencv, x), None
    if who == OURS:
        ts = importlib.import_module("tensorsmith")
        ts.set_num_threads(threads)
        ts.accelerate(wait=True)
    elif who == RIVAL:
        rival = importlib.import_module(RIVAL)
        rival.patch()
        rival.set_num_threads(threads)
    answer = job.call(x)
    return partial(job.call, x), zlib.crc32(answer[0] if isinstance(answer, tuple) else answer)


def _peak_of(call: Callable[[], Any]) -> int:
    from tensorsmith.core.timing import memory_use

    before, _, peak = memory_use(call)
    return peak - before


def _memory_row(job: Job, pixels: float) -> list[str]:
    """What NumPy allocates, which leaves out the buffers of SciPy's C code."""
    call = partial(job.call, smooth_noise(pixels, job.rank, job.dtype))
    with importlib.import_module("tensorsmith").accelerate(wait=True):
        job.call(smooth_noise(1e6, job.rank, job.dtype))
        start, ours = time.perf_counter(), _peak_of(call)
    middle, theirs = time.perf_counter(), _peak_of(call)
    gain = (time.perf_counter() - middle) / (middle - start)
    return [job.title, f"{gain:.1f}", f"{ours / 1e6:.0f}", f"{ours / theirs:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=[""], help="parts of families and names")
    parser.add_argument("--pixels", type=float, default=4e6)
    parser.add_argument("--threads", type=int, default=2, help="ours and the peers'")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--memory", action="store_true", help="one call of each, and its peak")
    options = parser.parse_args()
    chosen = [
        job for job in JOBS if any(part in f"{job.family} {job.title}" for part in options.only)
    ]
    if options.memory:
        headers = ["Job", "Over SciPy", "Peak, MB", "Of SciPy's"]
        print_table(headers, [_memory_row(job, options.pixels) for job in chosen])
        return
    others = [SCIPY, *(peer for peer in (RIVAL, OPENCV) if importlib.util.find_spec(peer))]
    rows, ratios = [], defaultdict(lambda: defaultdict(list))
    with started([OURS, *others]) as contenders:
        for job in chosen:
            number = JOBS.index(job)
            names = [who for who in contenders if who != OPENCV or job.by_opencv]
            prepare = partial(
                _prepare, number=number, pixels=options.pixels, threads=options.threads
            )
            sums = {who: contenders[who].ask(partial(prepare, who)) for who in names}
            assert sums[OURS] == sums[SCIPY], job
            times = race(contenders, names, options.rounds)
            for who in names[1:]:
                ratios[job.family][who].append(times[who] / times[OURS])
            gains = (f"{times[who] / times[OURS]:.2f}" if who in times else "" for who in others)
            rows.append([job.title, f"{1e3 * times[OURS]:.3g}", *gains])

    means = {
        family: {who: statistics.geometric_mean(each) for who, each in own.items() if who != OPENCV}
        for family, own in ratios.items()
    }
    means["Each family alike"] = {
        who: statistics.geometric_mean(own[who] for own in means.values())
        for who in others
        if who != OPENCV
    }
    for family, own in means.items():
        rows.append([family, "", *(f"{own[who]:.2f}" if who in own else "" for who in others)])
    print_table(["Job", "ms", *(f"Over {who}" for who in others)], rows)


if __name__ == "__main__":
    main()
