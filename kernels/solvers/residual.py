"""The residual of a solve, with the sizes that its backward error is made of."""

from tensorsmith.kernels.partition import rows_of_chunk
from tensorsmith.kernels.runtime.launcher import kernel, my_share
from tensorsmith.kernels.runtime.signature import Constant, Ints, Reals, Values, ValuesOut
from tensorsmith.kernels.simd import add, load, multiply_add, raise_peaks, scaled, store, zeros
from tensorsmith.kernels.status import OK

PEAKS = 6


@kernel
def find_residual(
    task: int,
    indptr: Ints,
    indices: Ints,
    data: Values,
    row_scales: Reals,
    unknown_weights: Reals,
    b: Values,
    x: Values,
    residual: ValuesOut,
    peaks: ValuesOut,
    lanes: Constant,
) -> int:
    """Compute `b - A @ x` for `lanes` right sides.

    Each chunk reports the largest magnitudes in r, x and b, both as they are and scaled.
    """
    chunk, chunks, _ = my_share(task)
    first, last = rows_of_chunk(indptr, chunk, chunks)
    of_r = of_x = of_b = of_scaled_r = of_scaled_x = of_scaled_b = zeros(b, lanes)
    for row in range(first, last):
        even = odd = zeros(b, lanes)
        at, end = indptr[row], indptr[row + 1]
        while at + 1 < end:
            even = multiply_add(even, data[at], load(x, indices[at] * lanes, lanes))
            odd = multiply_add(odd, data[at + 1], load(x, indices[at + 1] * lanes, lanes))
            at += 2
        if at < end:
            even = multiply_add(even, data[at], load(x, indices[at] * lanes, lanes))
        given, found = load(b, row * lanes, lanes), load(x, row * lanes, lanes)
        left = add(given, scaled(-1.0, add(even, odd)))
        store(residual, row * lanes, left)
        of_r = raise_peaks(of_r, left)
        of_x = raise_peaks(of_x, found)
        of_b = raise_peaks(of_b, given)
        of_scaled_r = raise_peaks(of_scaled_r, scaled(row_scales[row], left))
        of_scaled_x = raise_peaks(of_scaled_x, scaled(unknown_weights[row], found))
        of_scaled_b = raise_peaks(of_scaled_b, scaled(row_scales[row], given))
    to = PEAKS * chunk * lanes
    for peak in of_r, of_x, of_b, of_scaled_r, of_scaled_x, of_scaled_b:
        store(peaks, to, peak)
        to += lanes
    return OK
