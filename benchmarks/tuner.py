"""How good the tuner's choice is, what tuning costs, and how near memory's limit a product runs."""

import argparse
import functools
import operator
from pathlib import Path
from typing import Any

import numpy as np
from inputs import DEFAULT_FOLDER, matrices
from race import median_seconds, print_table

import tensorsmith as ts
from tensorsmith.core.checks import UnsuitableError
from tensorsmith.core.timing import bandwidth, memory_use
from tensorsmith.sparse.formats.registry import storage_of
from tensorsmith.sparse.numbering import arrange
from tensorsmith.tuning.plan import codings, fill, numbered_parts, plain_plan
from tensorsmith.tuning.search import Options, Search

ROUNDS = 7
HEADERS = [
    "Matrix",
    "Chosen",
    "Over the best",
    "Tuning, in SciPy products",
    "Update, in SciPy products",
    "Peak over CSR",
    "GB/s",
]


def _every_plan(a: Any) -> dict[str, Any]:
    """Calls for every candidate and coding, whether or not the tuner would shortlist it."""
    csr, _ = arrange(storage_of(a))
    search, plans = Search(csr, Options(None, (1,), 0, None, False)), [plain_plan(csr)]
    for candidate in search.ranked(1)[0]:
        try:
            numbered = numbered_parts(candidate, csr)
        except UnsuitableError:
            continue
        plans += [
            fill(candidate, numbered, encoded) for encoded in codings(candidate, search.encoder)
        ]
    x, y = np.ones(a.shape[1]), np.empty(a.shape[0])
    return {plan.describe(): functools.partial(plan.multiply, x, y, csr) for plan in plans}


def _row(name: str, a: Any) -> list[str]:
    ts.tune(a)  # compiles
    use = memory_use(lambda: ts.tune(a))
    op, x = ts.tune(a), np.ones(a.shape[1])
    winner, calls = op.report.choices[0].winner, _every_plan(a)
    calls["SciPy"] = functools.partial(operator.matmul, a, x)
    rounds = [[median_seconds(call, 0.02) for call in calls.values()] for _ in range(ROUNDS)]
    times = dict(zip(calls, np.median(rounds, axis=0), strict=True))
    scipy_seconds = times.pop("SciPy")
    op.update(a.data)
    csr_bytes = a.data.nbytes + a.indices.nbytes + a.indptr.nbytes
    return [
        f"{name} ({a.nnz / 1e6:.2f}M)",
        winner.plan,
        f"{times[winner.plan] / min(times.values()):.2f}",
        f"{op.report.seconds / scipy_seconds:.0f}",
        f"{median_seconds(lambda: op.update(a.data)) / scipy_seconds:.1f}",
        f"{(use.peak - use.before) / csr_bytes:.1f}",
        f"{winner.bytes_moved / times[winner.plan] / 1e9:.0f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=DEFAULT_FOLDER)
    parser.add_argument("--only", nargs="+", default=[], help="parts of matrix names")
    options = parser.parse_args()
    print_table(HEADERS, [_row(*named) for named in matrices(options.folder, options.only)])
    print(f"Main memory reads at {bandwidth() / 1e9:.0f} GB/s; a cached matrix can pass that.")


if __name__ == "__main__":
    main()
