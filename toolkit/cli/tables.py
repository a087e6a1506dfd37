"""Printing a ranked table, and the options for where it goes."""

import argparse
import dataclasses
import sys
from pathlib import Path

from tensorsmith.display.table_report import SHOWN_ROWS, TableReport


def add_top(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--top",
        type=int,
        default=SHOWN_ROWS,
        metavar="N",
        help="rows to show (default %(default)s)",
    )


def add_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--output", type=Path, metavar="FILE.html", help="also write a page for a browser"
    )


def _check_top(options: argparse.Namespace) -> None:
    if options.top < 1:
        raise ValueError(f"--top is {options.top}, expected at least 1")


def check_options(options: argparse.Namespace) -> None:
    """Refuse bad options early, since the work can take a while."""
    _check_top(options)
    path = options.output
    if path is not None and not path.name.lower().endswith(".html"):
        raise ValueError(f"--output is {path}, expected a name that ends in .html")
    if path is not None and not path.parent.is_dir():
        raise ValueError(f"{path}: the folder {path.parent} does not exist")


def show(report: TableReport, options: argparse.Namespace) -> None:
    from tensorsmith.display import terminal

    _check_top(options)
    terminal.show(dataclasses.replace(report, top=options.top), sys.stdout)
