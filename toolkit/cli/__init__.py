"""The `tensorsmith` command. Each subcommand is a module with `add_arguments`."""

import argparse
import importlib
import io
import sys
from collections.abc import Sequence
from typing import NoReturn

from tensorsmith.cli import run
from tensorsmith.cli.errors import REFUSALS, complain
from tensorsmith.cli.program import own_python_options

_COMMANDS = "profile", "layout", "report", "warmup", "run", "cache"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        complain(ValueError(f"{message} (see '{self.prog} --help')"))
        raise SystemExit(2)


def _run_program(parser: _Parser, arguments: list[str], is_command: bool) -> int:
    """The program's errors and exit status are its own, so they pass through."""
    own, words = run.split(arguments)
    options = parser.parse_args(own)
    try:
        return run.start(options, words, own_python_options() if is_command else None)
    except REFUSALS as error:
        complain(error)
        return 2
    except KeyboardInterrupt:
        return 130


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _Parser(prog="tensorsmith", description="Speed up and profile sparse programs.")
    version = sys.modules["tensorsmith"].__version__
    parser.add_argument("--version", action="version", version=version)
    commands = parser.add_subparsers(dest="command", required=True)
    is_command = arguments is None
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    # A program should not wait for the other commands' imports.
    names = ["run"] if arguments[:1] == ["run"] else _COMMANDS
    modules = {name: importlib.import_module(f"{__name__}.{name}") for name in names}
    for name, module in modules.items():
        command = commands.add_parser(
            name, help=module.__doc__, description=module.__doc__, allow_abbrev=False
        )
        module.add_arguments(command)
    if arguments[:1] == ["run"]:
        return _run_program(parser, arguments, is_command)
    options = parser.parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return int(modules[options.command].run(options))
    except REFUSALS as error:
        complain(error)
        return 1
    except KeyboardInterrupt:
        return 130
