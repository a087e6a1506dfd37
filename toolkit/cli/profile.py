"""Time each sparse format on a matrix, beside SciPy, and say which to use."""

import argparse
from pathlib import Path

from tensorsmith.cli.errors import REFUSALS, complain

ROUNDS, BUDGET = 7, 4.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="*",
        metavar="FILE",
        help="Matrix Market, an edge list, .npz, .npy, .mat, .h5ad, or 10x's .h5 or folder, also "
        "compressed or in an archive; by default a generated matrix",
    )
    parser.add_argument(
        "--name", help="the variable, genome, layer or member to read, where a file has several"
    )
    parser.add_argument(
        "--columns",
        type=int,
        default=32,
        metavar="K",
        help="width of the dense operand (default 32)",
    )
    parser.add_argument("--threads", type=int, metavar="N", help="default: every available core")
    parser.add_argument(
        "--output",
        type=Path,
        metavar="FILE",
        help="also save the report as .json, .csv, .html or .pb",
    )
    parser.add_argument(
        "--budget",
        type=float,
        default=BUDGET,
        metavar="SECONDS",
        help="the most time spent on telling close formats apart (default %(default)g)",
    )


def run(options: argparse.Namespace) -> int:
    # Imported here, so that --help and usage errors do not wait for SciPy.
    from rich.console import Console

    from tensorsmith.advice.config import BenchmarkConfig, checked_budget
    from tensorsmith.advice.describe import reading
    from tensorsmith.advice.profiler import SparseProfiler
    from tensorsmith.advice.report import check_suffix
    from tensorsmith.cli.sample import SAMPLE_CODE, sample_matrix
    from tensorsmith.core.checks import whole_number
    from tensorsmith.core.threads import get_num_threads, set_num_threads
    from tensorsmith.kernels.runtime.thread_count import MAX_THREADS
    from tensorsmith.readers.read import read

    whole_number(options.columns, "--columns", 1)
    checked_budget(options.budget, "--budget")
    if options.threads is not None:
        set_num_threads(whole_number(options.threads, "--threads", 1, MAX_THREADS))
    get_num_threads()
    if options.name is not None and not options.files:
        raise ValueError(f"--name is {options.name!r}, but no file is given")
    if options.output is not None:
        check_suffix(options.output)
        if not options.output.parent.is_dir():
            raise ValueError(f"{options.output}: the folder {options.output.parent} does not exist")

    config = BenchmarkConfig(
        warmup_iterations=1, measured_iterations=ROUNDS, max_iteration_time=600
    )
    profiler, status = SparseProfiler(config), 0
    for file in options.files or [None]:
        matrix = None
        try:
            matrix = sample_matrix() if file is None else read(file, name=options.name)
            name = "a generated mesh" if file is None else file
            *_, analysis = profiler.profile_format_comparison(
                matrix,
                columns=options.columns,
                name=name,
                tune=True,
                progress=True,
                budget=options.budget,
            )
            analysis.labels["source"] = SAMPLE_CODE if file is None else reading(file, options.name)
        except (*REFUSALS, ImportError) as error:
            # `read` names the file itself.
            complain(error, None if matrix is None and isinstance(error, ValueError) else file)
            status = 1
    if profiler.measurements:
        report = profiler.report()
        try:
            if options.output is not None:
                report.save(options.output)
        finally:
            Console().print(report, crop=False)
    return status
