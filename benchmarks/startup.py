"""A script with one product, from a cold and a warm cache, over `import numba, scipy.sparse`."""

import os
import statistics
import subprocess
import sys
import tempfile
import time

from race import print_table

BASELINE = "import numba, scipy.sparse"
SCRIPT = """
import numpy as np, scipy.sparse, tensorsmith as ts
a = scipy.sparse.eye_array({size}, format="csr")
ts.matmul(a, {other})
"""
PRODUCTS = {
    "Small CSR @ vector": (100, "np.ones(100)"),
    "Threaded CSR @ vector": (100_000, "np.ones(100_000)"),
    "Threaded CSR @ 32 columns": (100_000, "np.ones((100_000, 32))"),
    "Threaded CSR @ CSR": (100_000, "a"),
}
ROUNDS = 5


def _seconds(code: str, cache: str) -> float:
    # Bytecode must be cached, as it is in any normal install.
    environment = os.environ | {"NUMBA_CACHE_DIR": cache, "PYTHONDONTWRITEBYTECODE": ""}
    start = time.perf_counter()
    subprocess.run([sys.executable, "-P", "-c", code], env=environment, check=True)
    return time.perf_counter() - start


def main() -> None:
    rows = []
    for title, (size, other) in PRODUCTS.items():
        script, rounds = SCRIPT.format(size=size, other=other), []
        for _ in range(ROUNDS):
            with tempfile.TemporaryDirectory() as cache:
                rounds.append([_seconds(code, cache) for code in (BASELINE, script, script)])
        baseline, cold, warm = map(statistics.median, zip(*rounds, strict=True))
        rows.append(
            [title, f"{baseline:.2f} s", f"{cold / baseline:.1f}", f"{warm / baseline:.1f}"]
        )
    print_table(
        ["Product", "The import", "First ever (goal: under 5)", "Cached (goal: under 2)"], rows
    )


if __name__ == "__main__":
    main()
