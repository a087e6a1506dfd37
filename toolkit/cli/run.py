"""Run a Python program, or a command that starts some, with SciPy's large calls on our kernels."""

import argparse
import os
import sys
from collections.abc import Sequence

from tensorsmith.accelerator import startup
from tensorsmith.cli.program import environment_for, program_of, replace_with


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags = {
        "--wait": "wait for each compile, so that every run gives the same bits",
        "--always": "also serve calls that are too small to gain, and wait (for tests)",
        "--report": "print where the time went and what to change, on standard error",
    }
    for flag, help in flags.items():
        parser.add_argument(flag, action="store_true", help=help)
    parser.add_argument(
        "--output", metavar="FILE", help="save that as a profile, with each served call"
    )
    parser.add_argument("-m", dest="module", help="run a module, as python -m does")
    parser.add_argument(
        "script", nargs="?", help="anything that python runs, or else a command such as pytest"
    )
    parser.add_argument("arguments", nargs="*", help="passed to the program as they are")


def split(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """`run` with its own options, and then the program with what is not ours to parse."""
    at = 1
    while at < len(arguments):
        word = arguments[at]
        if word == "--" or not (word.startswith("--") or word == "-h"):
            break
        at += 2 if word == "--output" else 1
    return [*arguments[:at]], [*arguments[at:]]


def _mode(options: argparse.Namespace) -> str:
    if options.always or options.wait:
        return "always" if options.always else "wait"
    inherited = os.environ.get(startup.VARIABLE, "")
    return inherited if inherited in startup.MODES else "on"


def start(
    options: argparse.Namespace, words: list[str], python_options: list[str] | None = None
) -> int:
    """Run the program. With `python_options`, this process is the command and may be replaced."""
    if words in ([], ["--"], ["-m"]):
        raise ValueError(
            "a script, -m MODULE or a command is required (see 'tensorsmith run --help')"
        )
    program, environment = program_of(words, python_options or []), environment_for(_mode(options))
    is_command = python_options is not None
    has_work_left = options.report or options.output is not None or not program.has_hook
    if sys.platform != "win32" and is_command and not has_work_left:
        replace_with(program, environment)
    from tensorsmith.cli import handover, supervisor

    code = supervisor.supervise(program, environment, options.report, options.output)
    return handover.status_of(code) if is_command else code
