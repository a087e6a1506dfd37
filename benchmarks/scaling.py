"""How time and memory grow at ten times the size, also for a matrix that is nearly empty."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from inputs import scattered, stencil
from jobs import JOBS
from race import median_seconds, print_table

import tensorsmith as ts
from tensorsmith.core.timing import memory_use

FAMILIES: dict[str, tuple[Callable[[int], Any], int]] = {
    "stencil": (stencil, 2_000_000),
    "scattered": (scattered, 1_000_000),
    "nearly empty": (lambda entries: scattered(entries, per_row=0.001), 1_000),
}
SCALED_JOBS = ["vector", "csc", "8", "sparse", "to_csc", "from_coo"]


def _nbytes(result: Any) -> int:
    arrays = (
        [result] if isinstance(result, np.ndarray) else [result.data, result.indices, result.indptr]
    )
    return sum(array.nbytes for array in arrays)


def _measure(key: str, matrix: Any) -> tuple[float, int, int]:
    job = JOBS[key]
    operands = (matrix, matrix) if key == "sparse" else job.operands(matrix)
    call = functools.partial(getattr(ts, job.operation), *operands)
    result_bytes, use = _nbytes(call()), memory_use(call)
    return median_seconds(call, 1.0), use.peak - use.before, result_bytes


def main() -> None:
    rows = []
    for name, (make, entries) in FAMILIES.items():
        small, large = make(entries), make(10 * entries)
        for key in SCALED_JOBS:
            (time, peak, _), (time_10, peak_10, result) = _measure(key, small), _measure(key, large)
            growth = time_10 / time, peak_10 / peak
            rows.append(
                [
                    name,
                    JOBS[key].title,
                    *(f"{ratio:.1f}" for ratio in growth),
                    f"{peak_10 / result:.2f}",
                ]
            )
    print_table(["Matrix", "Job", "Time grows", "Peak memory grows", "Peak over result"], rows)


if __name__ == "__main__":
    main()
