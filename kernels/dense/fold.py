"""Adding windows back into the image that they were cut from (col2im).

An image is planes of rows of pixels. Each unit of work clears one band of it and adds to that band
alone, so the band stays in cache and the bits do not depend on the threads.
"""

from tensorsmith.kernels.runtime.launcher import helper, kernel, my_share
from tensorsmith.kernels.runtime.signature import Constant, ItemsOut, Numbers, Sums, SumsOut, Words
from tensorsmith.kernels.simd import add, clear, half_bits, load, store, widened, window
from tensorsmith.kernels.status import OK

# The geometry's words. A band is several whole rows, or some pixels of one.
PLANES, ROWS, PIXELS, CHANNELS, BAND_ROWS, BAND_PIXELS, PAD = range(7)
# Along a row, an element lands at `outer * spacing + inner * spacing - pad`. One index counts the
# windows and the other runs within one. Each has a count, a spacing, and a stride in the windows.
OUTER, INNER = 7, 10


@helper
def _first_reaching(position: int, spacing: int, count: int) -> int:
    """The first of `count` steps of `spacing` that reaches `position`."""
    steps = position if spacing == 1 else (position + spacing - 1) // spacing
    return 0 if steps < 0 else count if steps > count else steps


@kernel
def fold_bands(
    task: int,
    windows: Numbers,
    image: SumsOut,
    geometry: Words,
    band_starts: Words,
    pairs: Words,
    lanes: Constant,
    few_lanes: Constant,
) -> int:
    """`pairs` lists, band by band, an image row's offset and that of a row of windows over it."""
    chunk, chunks, _ = my_share(task)
    rows, pixels, channels = geometry[ROWS], geometry[PIXELS], geometry[CHANNELS]
    band_rows, band_pixels = geometry[BAND_ROWS], geometry[BAND_PIXELS]
    count, spacing, stride = geometry[INNER], geometry[INNER + 1], geometry[INNER + 2]
    outer_count, outer_spacing = geometry[OUTER], geometry[OUTER + 1]
    bands, across = band_starts.size - 1, (pixels + band_pixels - 1) // band_pixels
    units = geometry[PLANES] * bands * across
    for unit in range(units * chunk // chunks, units * (chunk + 1) // chunks):
        plane, band = unit // (bands * across), unit // across % bands
        left, top = unit % across * band_pixels, band * band_rows
        right = left + band_pixels if left + band_pixels < pixels else pixels
        height = band_rows if top + band_rows < rows else rows - top
        base = plane * rows * pixels * channels
        clear(
            window(
                image, base + (top * pixels + left) * channels, height * (right - left) * channels
            )
        )

        earliest = left + geometry[PAD] - (count - 1) * spacing
        for outer in range(
            _first_reaching(earliest, outer_spacing, outer_count),
            _first_reaching(right + geometry[PAD], outer_spacing, outer_count),
        ):
            shift = outer * outer_spacing - geometry[PAD]
            first = _first_reaching(left - shift, spacing, count)
            runs, length = _first_reaching(right - shift, spacing, count) - first, channels
            if spacing == 1 and stride == channels:
                runs, length = 1, runs * channels
            to_start = base + (shift + first * spacing) * channels
            from_start = plane * (windows.size // geometry[PLANES])
            from_start += outer * geometry[OUTER + 2] + first * stride
            for pair in range(band_starts[band], band_starts[band + 1]):
                to, source = to_start + pairs[2 * pair], from_start + pairs[2 * pair + 1]
                if length == 1:
                    for run in range(runs):
                        at = to + run * spacing * channels
                        image[at] = add(image[at], widened(windows[source + run * stride], image))
                    continue
                for _ in range(runs):
                    at, gap, end = to, source - to, to + length
                    while at + lanes <= end:
                        part = widened(load(windows, at + gap, lanes), image)
                        store(image, at, add(load(image, at, lanes), part))
                        at += lanes
                    for _ in range(3):
                        if at + few_lanes > end:
                            break
                        few = widened(load(windows, at + gap, few_lanes), image)
                        store(image, at, add(load(image, at, few_lanes), few))
                        at += few_lanes
                    for _ in range(few_lanes - 1):
                        if at == end:
                            break
                        image[at] = add(image[at], widened(windows[at + gap], image))
                        at += 1
                    to, source = to + spacing * channels, source + stride
    return OK


@kernel
def round_to_halves(task: int, sums: Sums, halves: ItemsOut) -> int:
    chunk, chunks, _ = my_share(task)
    for at in range(sums.size * chunk // chunks, sums.size * (chunk + 1) // chunks):
        halves[at] = half_bits(sums[at])
    return OK
