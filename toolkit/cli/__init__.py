"""The `tensorsmith` command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import importlib.metadata
import io
import sys
from collections.abc import Sequence
from typing import NoReturn

from tensorsmith.cli import layout, profile, report, warmup
from tensorsmith.cli.errors import REFUSALS, complain

_COMMANDS = {"profile": profile, "layout": layout, "report": report, "warmup": warmup}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        complain(ValueError(f"{message} (see '{self.prog} --help')"))
        raise SystemExit(2)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _Parser(prog="tensorsmith", description="Find the fastest layout for an array.")
    parser.add_argument(
        "--version", action="version", version=importlib.metadata.version("tensorsmith")
    )
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in _COMMANDS.items():
        command = commands.add_parser(
            name, help=module.__doc__, description=module.__doc__, allow_abbrev=False
        )
        module.add_arguments(command)
    options = parser.parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return int(_COMMANDS[options.command].run(options))
    except REFUSALS as error:
        complain(error)
        return 1
    except KeyboardInterrupt:
        return 130
