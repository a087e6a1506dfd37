"""Print the ops of a profile: a JAX run's, ours, XLA's or xprof's."""

import argparse
import math
from pathlib import Path

from tensorsmith.cli.tables import add_output, add_top, check_options, show


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        type=Path,
        metavar="FILE",
        help="the folder of jax.profiler.trace, an .xplane.pb, a Chrome trace, an op profile, "
        "an HloExecutionProfileData, HLO text, or a .pb or .json that tensorsmith saved",
    )
    parser.add_argument(
        "--clock",
        type=float,
        default=1.0,
        metavar="GHZ",
        help="the rate of the cycles in XLA's own HloExecutionProfileData (default 1)",
    )
    add_top(parser)
    add_output(parser)


def run(options: argparse.Namespace) -> int:
    from tensorsmith.cli.any_file import shown_at
    from tensorsmith.core.text import printable
    from tensorsmith.display.table_report import TableReport

    if not 1e-9 <= options.clock < math.inf:
        raise ValueError(f"--clock is {options.clock}, expected a positive number of GHz")
    check_options(options)
    parts, save = shown_at(options.file, options.clock)
    if options.output is not None:
        save(options.output)
    print(printable(str(options.file)))
    for part in parts:
        if isinstance(part, TableReport):
            show(part, options)
        else:
            print(f"\n{part}")
    return 0
