"""Filter an image from Zarr to Zarr, against Dask's `map_overlap`. Both sides have two threads.

Each run has a new process. Its added memory is its peak resident size less that at its start, as
Linux reports them.
"""

import argparse
import math
import multiprocessing
import shutil
import statistics
import tempfile
import time
import zlib
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import zarr
from race import print_table, watch_memory
from scipy import ndimage

THREADS, HALO = 2, 8
FILTERS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "gaussian": lambda tile: ndimage.gaussian_filter(tile, 2, radius=HALO),
    "uniform": lambda tile: ndimage.uniform_filter(tile, 5, output=np.float32),
}


def by_tensorsmith(fn: Callable, x: zarr.Array, out: zarr.Array, tile: int) -> None:
    import tensorsmith as ts

    ts.map_tiles(fn, x, tile, halo=HALO, workers=THREADS, out=out)


def by_dask(fn: Callable, x: zarr.Array, out: zarr.Array, tile: int) -> None:
    """With no padding, no lock and no trial call, which is Dask's fastest."""
    import dask.array

    lazy = dask.array.from_zarr(x, chunks=tile, inline_array=True)
    lazy = lazy.map_overlap(fn, HALO, "none", meta=np.empty((0, 0), x.dtype))
    lazy.store(out, lock=False, scheduler="threads", num_workers=THREADS)


def _create(path: Path, side: int, options: argparse.Namespace) -> zarr.Array:
    chunks, compressors = (options.chunk,) * 2, None if options.raw else "auto"
    return zarr.create_array(
        path, shape=(side, side), chunks=chunks, dtype="f4", compressors=compressors, overwrite=True
    )


def _make_image(path: Path, side: int, options: argparse.Namespace) -> None:
    """Photon counts over a smooth pattern, which compress about as a microscope's do."""
    image, rng, rows = _create(path, side, options), np.random.default_rng(0), options.chunk
    band = rng.poisson(200 + 150 * np.sin(np.arange(side) / 90), (rows, side)).astype("f4")
    for top in range(0, side, rows):
        image[top : top + rows] = np.roll(band, top // 3, 1)[: side - top]


def _measure(
    by: Callable, tile: int, folder: Path, options: argparse.Namespace
) -> tuple[float, float, int]:
    """Seconds, added megabytes, and a checksum of a diagonal of regions that cross the seams."""
    fn = FILTERS[options.filter]
    by(fn, zarr.ones((64, 64), dtype="f4"), zarr.ones((64, 64), chunks=32, dtype="f4"), 32)
    x = zarr.open_array(folder / "x", mode="r")
    out = _create(folder / "out", x.shape[0], options)
    added_megabytes, start = watch_memory(), time.perf_counter()
    by(fn, x, out, tile)
    seconds, added = time.perf_counter() - start, added_megabytes()
    checksum = 0
    for at in range(0, x.shape[0] + 1, 4 * options.chunk):
        near = slice(max(0, at - 50), at + 50)
        checksum = zlib.crc32(out[near, near].round(2).tobytes(), checksum)
    shutil.rmtree(folder / "out")
    return seconds, added, checksum


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=600)
    parser.add_argument("--chunk", type=int, default=512, help="a chunk's side")
    parser.add_argument("--ours", type=int, nargs="+", default=[1, 2], help="our tiles, in chunks")
    parser.add_argument(
        "--dask", type=int, nargs="*", default=[1, 2, 4], help="its blocks, in chunks"
    )
    parser.add_argument("--filter", choices=FILTERS, default="gaussian")
    parser.add_argument("--raw", action="store_true", help="no compression, in place of Zstandard")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    side = math.ceil(math.sqrt(options.megabytes * 1e6 / 4))
    contenders = {
        f"{name} of {factor * options.chunk}": (by, factor * options.chunk)
        for name, by, factors in [
            ("tensorsmith, tiles", by_tensorsmith, options.ours),
            ("Dask, blocks", by_dask, options.dask),
        ]
        for factor in factors
    }
    runs, context = defaultdict(list), multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder:
        _make_image(Path(folder, "x"), side, options)
        for name in [*contenders] * options.rounds:
            with ProcessPoolExecutor(1, context) as pool:
                runs[name].append(
                    pool.submit(_measure, *contenders[name], Path(folder), options).result()
                )
    if len({checksum for each in runs.values() for *_, checksum in each}) > 1:
        raise AssertionError(f"the answers differ: {dict(runs)}")
    medians = {name: list(map(statistics.median, zip(*runs[name], strict=True))) for name in runs}
    our_seconds, our_added, _ = next(iter(medians.values()))
    rows = [
        [
            name,
            f"{seconds:.2f}",
            f"{seconds / our_seconds:.2f}",
            f"{added:.0f}",
            f"{added / our_added:.1f}",
        ]
        for name, (seconds, added, _) in medians.items()
    ]
    print(f"{side} x {side} float32 in chunks of {options.chunk}, {options.filter} filter")
    print_table(["", "Seconds", "Over the first", "Added MB", "Over the first"], rows)


if __name__ == "__main__":
    main()
