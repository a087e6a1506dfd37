"""Rank the arrays of an XLA shape or an HLO file by the bytes that they lose to padding."""

import argparse
import os
import re

from tensorsmith.cli.tables import add_top, show


def _tile(text: str) -> tuple[int, ...]:
    try:
        return tuple(map(int, text.split(",")))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not sizes such as 8,128") from None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "subject",
        metavar="SHAPE_OR_HLO_FILE",
        help="such as 'bf16[100,3]{1,0:T(8,128)}', or HLO text from JAX",
    )
    parser.add_argument(
        "--tile", type=_tile, metavar="8,128", help="estimate with this tile where there is none"
    )
    add_top(parser)


def run(options: argparse.Namespace) -> int:
    from tensorsmith.layout.hlo import read_hlo
    from tensorsmith.layout.layout import Layout
    from tensorsmith.layout.padding import Named, padding_report

    subject = options.subject
    if re.match(r"\s*(\(|\w*\[)", subject) and not os.path.exists(subject):
        report = padding_report("Padding", [Named("", Layout.parse(subject))], options.tile)
    else:
        report = read_hlo(subject).report(tile=options.tile)
        report.title = f"{subject}: {report.title}"
    show(report, options)
    return 0
