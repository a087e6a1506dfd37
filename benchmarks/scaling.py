"""How time and memory grow at ten times the size, also for a matrix that is nearly empty."""

from collections.abc import Callable
from typing import Any

import numpy as np
from contenders import CONTENDERS
from inputs import scattered, stencil
from jobs import JOBS
from race import median_seconds, print_table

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


def _measure(key: str, matrix: Any) -> tuple[float, float, int, int]:
    """Our time, SciPy's, our peak memory and the size of the result."""
    job = JOBS[key]
    operands = (matrix, matrix) if key == "sparse" else job.operands(matrix)
    ours, scipy = (CONTENDERS[name](job.operation, *operands) for name in ("tensorsmith", "scipy"))
    result_bytes, use = _nbytes(ours()), memory_use(ours)
    return (
        median_seconds(ours, 0.5),
        median_seconds(scipy, 0.5),
        use.peak - use.before,
        result_bytes,
    )


def main() -> None:
    rows = []
    for name, (make, entries) in FAMILIES.items():
        matrices = make(entries), make(10 * entries)
        for key in SCALED_JOBS:
            small, large = (_measure(key, matrix) for matrix in matrices)
            growth = [
                f"{after / before:.1f}" for before, after in zip(small[:3], large[:3], strict=True)
            ]
            rows.append([name, JOBS[key].title, *growth, f"{large[2] / large[3]:.2f}"])
    print_table(["Matrix", "Job", "Our time", "SciPy's time", "Our peak", "Peak over result"], rows)


if __name__ == "__main__":
    main()
