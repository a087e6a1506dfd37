"""Run a Python program, or a command that starts some, with SciPy's large calls on our kernels."""

import argparse
import contextlib
import os
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from tensorsmith.accelerator import startup
from tensorsmith.cli import handover
from tensorsmith.cli.errors import REFUSALS, complain
from tensorsmith.cli.program import Program, environment_for, program_of

# Those of `run.save`, whose module takes too long to import before the program starts.
_SUFFIXES = ".pb", ".json", ".html"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags = {
        "--wait": "wait for each compile, so that every run gives the same bits",
        "--always": "also serve calls that are too small to gain, and wait (for tests)",
        "--report": "print what ran where, and why, on standard error",
    }
    for flag, help in flags.items():
        parser.add_argument(flag, action="store_true", help=help)
    parser.add_argument("--output", metavar="FILE", help="save the served calls as a profile")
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


def _checked_output(name: str) -> Path:
    path = Path(name)
    if path.suffix.lower() not in _SUFFIXES:
        raise ValueError(f"{path}: a profile's suffix must be one of {', '.join(_SUFFIXES)}")
    if not path.parent.is_dir():
        raise ValueError(f"{path}: there is no folder {path.parent}")
    return path.absolute()


def _mode(options: argparse.Namespace) -> str:
    if options.always or options.wait:
        return "always" if options.always else "wait"
    inherited = os.environ.get(startup.VARIABLE, "")
    return inherited if inherited in startup.MODES else "on"


def _print_report(folder: Path) -> None:
    from tensorsmith.accelerator import report, tally

    with contextlib.suppress(OSError):  # a pipe's reader may have left
        print(report.report_of(tally.totals_in(folder)), file=sys.stderr, flush=True)


def _supervise(
    program: Program, environment: dict[str, str], wants_report: bool, output: Path | None
) -> int:
    """Run the program, add up what its processes leave in a folder, and give its exit code."""
    with tempfile.TemporaryDirectory(prefix="tensorsmith-", ignore_cleanup_errors=True) as name:
        folder = Path(name).absolute()
        if wants_report:
            (folder / startup.TALLIES).mkdir()
        if output is not None:
            (folder / startup.JOURNALS).mkdir()
        started = time.perf_counter_ns(), time.time_ns()
        code = handover.wait_for(program, {**environment, startup.RUN_VARIABLE: str(folder)})
        ended = time.perf_counter_ns()
        if not (folder / startup.MARK).exists():
            complain(
                ValueError(
                    f"nothing was accelerated, since {program.arguments[0]} started no Python that "
                    f"has tensorsmith. It is installed for {sys.executable}"
                )
            )
            return code
        try:
            if wants_report:
                _print_report(folder / startup.TALLIES)
            if output is not None:
                from tensorsmith.profiling.trace.recorder import run_of_journals

                run_of_journals(folder / startup.JOURNALS, *started, ended).save(output)
        except REFUSALS as error:
            complain(error)
            return code or 1
    return code


def start(
    options: argparse.Namespace, words: list[str], python_options: list[str] | None = None
) -> int:
    """Given the options of its own Python, this process is the command and may be replaced."""
    if words in ([], ["--"], ["-m"]):
        raise ValueError(
            "a script, -m MODULE or a command is required (see 'tensorsmith run --help')"
        )
    output = None if options.output is None else _checked_output(options.output)
    program, environment = program_of(words, python_options or []), environment_for(_mode(options))
    is_command = python_options is not None
    if sys.platform != "win32":
        if is_command and program.has_hook and not options.report and output is None:
            handover.replace_with(program, environment)
    code = _supervise(program, environment, options.report, output)
    return handover.status_of(code) if is_command else code
