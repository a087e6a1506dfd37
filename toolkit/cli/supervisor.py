"""Waiting beside a program, to report on all its processes or to say that none had our hook."""

import contextlib
import sys
import tempfile
import time
from pathlib import Path

from tensorsmith.accelerator import startup
from tensorsmith.cli import handover
from tensorsmith.cli.errors import REFUSALS, complain
from tensorsmith.cli.program import Program

# Those of `run.save`, whose module takes too long to import before the program starts.
_SUFFIXES = ".pb", ".json", ".html"


def _checked_output(name: str) -> Path:
    path = Path(name)
    if path.suffix.lower() not in _SUFFIXES:
        raise ValueError(f"{path}: a profile's suffix must be one of {', '.join(_SUFFIXES)}")
    if not path.parent.is_dir():
        raise ValueError(f"{path}: there is no folder {path.parent}")
    return path.absolute()


def _tell(
    folder: Path, wants_report: bool, output: Path | None, started: tuple[int, int], seconds: float
) -> None:
    from tensorsmith.accelerator import report, sampler, tally
    from tensorsmith.display.terminal import show

    totals = tally.totals_in(folder / startup.TALLIES)
    program = report.program_of(totals, sampler.samples_in(str(folder / startup.SAMPLES)), seconds)
    if wants_report:
        with contextlib.suppress(OSError):  # a pipe's reader may have left
            show(report.report_of(totals, program), sys.stderr)
    if output is not None:
        from tensorsmith.profiles.recording.recorder import run_of_journals

        run_of_journals(folder / startup.JOURNALS, *started, program).save(output)


def supervise(
    program: Program, environment: dict[str, str], wants_report: bool, output_name: str | None
) -> int:
    """Run the program, add up what its processes leave in a folder, and give its exit code."""
    output = None if output_name is None else _checked_output(output_name)
    with tempfile.TemporaryDirectory(prefix="tensorsmith-", ignore_cleanup_errors=True) as name:
        folder = Path(name).absolute()
        has_to_tell = wants_report or output is not None
        if has_to_tell:
            (folder / startup.TALLIES).mkdir()
            (folder / startup.SAMPLES).mkdir()
        if output is not None:
            (folder / startup.JOURNALS).mkdir()
        started = time.perf_counter_ns(), time.time_ns()
        code = handover.wait_for(program, {**environment, startup.RUN_VARIABLE: str(folder)})
        seconds = (time.perf_counter_ns() - started[0]) / 1e9
        if not (folder / startup.MARK).exists():
            complain(
                ValueError(
                    f"nothing was accelerated, since {program.arguments[0]} started no Python that "
                    f"has tensorsmith. It is installed for {sys.executable}"
                )
            )
            return code
        try:
            if has_to_tell:
                _tell(folder, wants_report, output, started, seconds)
        except REFUSALS as error:
            complain(error)
            return code or 1
    return code
