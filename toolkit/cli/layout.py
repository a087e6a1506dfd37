"""Show the padding of an XLA shape, or the flops, bytes and padding of HLO."""

import argparse
import os
import re

from tensorsmith.cli.tables import add_output, add_top, check_options, show


def _tile(text: str) -> tuple[int, ...]:
    try:
        return tuple(map(int, text.split(",")))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not sizes such as 8,128") from None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "subject",
        metavar="SHAPE_OR_HLO_FILE",
        help="such as 'bf16[100,3]{1,0:T(8,128)}', an instruction, or a file of HLO text",
    )
    parser.add_argument(
        "--tile", type=_tile, metavar="8,128", help="estimate with this tile where there is none"
    )
    add_top(parser)
    add_output(parser)


def run(options: argparse.Namespace) -> int:
    from tensorsmith.core import files
    from tensorsmith.core.text import printable
    from tensorsmith.display.table_report import TableReport
    from tensorsmith.display.templates import page_of
    from tensorsmith.hlo.module import HloModule, read_hlo
    from tensorsmith.hlo.syntax import is_hlo
    from tensorsmith.layout.layout import Layout
    from tensorsmith.layout.padding import Named, padding_report

    check_options(options)
    subject, pictures = options.subject, []
    report: TableReport
    is_pasted = not os.path.exists(subject)
    if is_pasted and re.match(r"\s*(b?\(|\w*\[)", subject):
        layout = Layout.parse(subject)
        title, report = "Layout", padding_report("Padding", [Named("", layout)], options.tile)
        pictures = [] if layout.element_type == "tuple" else [layout._summary()]
    else:
        is_pasted = is_pasted and (is_hlo(subject) or "\n" in subject or " = " in subject)
        module = HloModule(subject) if is_pasted else read_hlo(subject)
        title, report = f"HLO module {module.name}", module.report(tile=options.tile)
    if options.output is not None:
        files.write_text(options.output, [page_of(title, [report, *pictures])])
    if not is_pasted:
        print(printable(subject))
    show(report, options)
    return 0
