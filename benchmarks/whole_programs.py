"""The scripts of programs/ under `python` and under `tensorsmith run`: time, memory and answers."""

import argparse
import os
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from race import empty_cache, print_table

FOLDER = Path(__file__).with_name("programs")
# As tutorials have them; made of `scipy.sparse`'s methods; with a worker process on each core.
KINDS = "ordinary", "methods", "workers"
RUN = "-m", "tensorsmith", "run"
# OpenBLAS's own default, which `tensorsmith run` respects as it does any value of the user's.
SPINNING, RESTING = ({"OPENBLAS_THREAD_TIMEOUT": value} for value in ("28", "16"))


class Outcome(NamedTuple):
    seconds: float
    peak_bytes: int
    numbers: list[float]


def run(*arguments: str | Path, **environment: str) -> Outcome:
    start = time.perf_counter()
    command, settings = [sys.executable, *arguments], os.environ | environment
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=settings, text=True) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    numbers = [*map(float, re.findall(r"-?\d[\d.]*(?:e-?\d+)?", output))]
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Outcome(time.perf_counter() - start, peak, numbers)


def run_cold(program: Path) -> Outcome:
    """Less the time that an empty cache costs a program with Numba kernels of its own."""
    with empty_cache() as variables:
        outcome = run(*RUN, program, **variables)
    if "scanpy" in program.stem:
        with empty_cache() as variables:
            own_compiling = run(program, **variables).seconds - run(program).seconds
        return outcome._replace(seconds=outcome.seconds - own_compiling)
    return outcome


def calls_served(program: Path) -> str:
    """In all its processes. This run also fills the cache."""
    command = [sys.executable, *RUN, "--wait", "--report", program]
    report = subprocess.run(command, capture_output=True, check=True, text=True).stderr
    return report.partition("tensorsmith served ")[2].split()[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="words in the names of the programs to run")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--cold", action="store_true", help="also with an empty cache")
    parser.add_argument("--blas", action="store_true", help="also with BLAS set alike on both")
    parser.add_argument("--other", help="also another version, as `releases` takes it")
    parser.add_argument("--kind", choices=KINDS, default="ordinary")
    parser.add_argument("--chart", type=Path, help="an image to draw the gains into")
    options = parser.parse_args()
    sides = {"Plain": run, "Warm cache": lambda program: run(*RUN, program)}
    if options.other:
        sides["Other version"] = lambda program: run(*RUN, program, PYTHONPATH=options.other)
    if options.cold:
        sides["Empty cache"] = run_cold
    if options.blas:
        sides["BLAS untouched"] = lambda program: run(*RUN, program, **SPINNING)
        sides["BLAS setting alone"] = lambda program: run(program, **RESTING)

    rows, gains = [], {}
    for program in sorted((FOLDER / options.kind).glob("*.py")):
        if options.only and not any(word in program.stem for word in options.only):
            continue
        served = calls_served(program)
        if options.other:
            run(*RUN, "--wait", program, PYTHONPATH=options.other)
        rounds = [[side(program) for side in sides.values()] for _ in range(options.rounds)]
        for outcomes in rounds:
            for outcome in outcomes[1:]:
                np.testing.assert_allclose(outcome.numbers, outcomes[0].numbers, rtol=2e-3)
        plain, *others = np.median([[each.seconds for each in row] for row in rounds], axis=0)
        peaks = [f"{each.peak_bytes / 1e6:,.0f}" for each in rounds[0][:2]]
        ratios = [f"{plain / seconds:.2f}" for seconds in others]
        rows.append([program.stem, f"{plain:.1f}", *ratios, *peaks, served])
        if program.stem != "small_matrices":
            gains[program.stem] = [plain / seconds for seconds in others]
    columns = zip(*gains.values(), strict=True)
    means = (f"{statistics.geometric_mean(column):.2f}" for column in columns)
    rows.append(["Geometric mean, without the small", "", *means])
    settings = list(sides)[1:]
    print_table(["Program", "Plain, s", *settings, "Plain, MB", "Ours, MB", "Served"], rows)
    if options.chart:
        # Only now, since a child's peak memory starts from that of this process.
        from chart import draw_gains

        draw_gains(gains, settings, options.chart)


if __name__ == "__main__":
    main()
