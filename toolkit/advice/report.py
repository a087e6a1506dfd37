"""A profiler's report: shown in a terminal or a notebook, plotted, saved and loaded."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Group, RenderableType
from rich.text import Text

from tensorsmith.advice import exports, stored
from tensorsmith.advice.measurement import (
    Machine,
    MatrixSummary,
    PerformanceMeasurement,
    Skipped,
)
from tensorsmith.advice.sections import LEGEND, Section, machine_line, sections
from tensorsmith.core import files
from tensorsmith.core.checks import PathLike, as_path
from tensorsmith.core.text import printable
from tensorsmith.display.terminal import plain

if TYPE_CHECKING:
    from tensorsmith.profiles.run import Run
    from tensorsmith.schemas import HloProfilePrinterData, Profile

_SHOWN_MATRICES, _SHOWN_RECORDS = 4, 60


@dataclass(repr=False)
class Report:
    """What a `SparseProfiler` has measured, and on what."""

    machine: Machine
    matrices: list[MatrixSummary]
    measurements: list[PerformanceMeasurement]
    skipped: list[Skipped]

    @property
    def best_formats(self) -> dict[str, str]:
        """The verdict's format, by the name of each matrix whose formats were compared."""
        return {part.title: part.verdict.format for part in self._sections() if part.verdict}

    @property
    def printer_data(self) -> "HloProfilePrinterData":
        """The report in XLA's terms: a computation for each matrix, and a call for each record."""
        return self._as_run().printer_data

    @property
    def counters(self) -> list[int]:
        return self._as_run().counters

    @property
    def op_profile(self) -> "Profile":
        return self._as_run().op_profile

    def _as_run(self) -> "Run":
        from tensorsmith.advice.as_run import as_run

        return as_run(self.machine, self.measurements)

    def save(self, path: PathLike) -> None:
        """Write a `.json` (which `SparseProfiler.load_report` opens), `.csv` or `.html` file.

        `.pb` and `.xplane.pb` give the files of a recorded run.
        """
        target = as_path(path)
        check_suffix(target)
        if writer := _WRITERS.get(target.suffix.lower()):
            files.write_text(target, [writer(self)])
        else:
            self._as_run().save(target)

    def plot(self, ax: Any = None) -> Any:
        """Draw each job's time beside SciPy's with Matplotlib, and return the axes."""
        shown, more = self._first_sections()
        return exports.plot_times(shown, ax, more)

    def _sections(self) -> list[Section]:
        return sections(self.matrices, self.measurements, self.skipped)

    def _first_sections(self) -> tuple[list[Section], str]:
        """As many sections as suit a notebook or a plot, and a line on the rest."""
        by_matrix: dict[str | None, list[PerformanceMeasurement]] = defaultdict(list)
        for record in self.measurements:
            by_matrix[record.labels.get("matrix")].append(record)
        # The verdict goes by the latest record of each job.
        latest = {
            name: by_matrix[name][-_SHOWN_RECORDS:] for name in [*by_matrix][:_SHOWN_MATRICES]
        }
        records = [record for each in latest.values() for record in each]
        rest = len(self.measurements) - len(records)
        matrices = [each for each in self.matrices if each.name in latest or not rest]
        more = f"{rest:,} more records: print or save the report" if rest else ""
        return sections(matrices, records, self.skipped), more

    def __rich__(self) -> RenderableType:
        return self._text_of(self._sections())

    def _text_of(self, shown: list[Section]) -> RenderableType:
        parts = [part for section in shown for part in _parts_of(section)]
        legend = Text(LEGEND, "dim") if shown else Text("No measurements.")
        return Group(*parts, legend, Text(printable(machine_line(self.machine)), "dim"))

    def __str__(self) -> str:
        return plain(self).rstrip()

    def __repr__(self) -> str:
        shown, more = self._first_sections()
        return f"{plain(self._text_of(shown)).rstrip()}\n\n{more}".rstrip()

    def _repr_html_(self) -> str:
        shown, more = self._first_sections()
        return exports.html(self.machine, shown, whole_page=False, more=more)


class Records(list[PerformanceMeasurement]):
    """A list that shows as the report of its records, where a notebook or a prompt shows it."""

    report: Report

    def __repr__(self) -> str:
        return repr(self.report)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))

    def _repr_html_(self) -> str:
        return self.report._repr_html_()


def _parts_of(section: Section) -> list[RenderableType]:
    parts: list[RenderableType] = [Text(printable(section.title), "bold")]
    parts += [Text(printable(section.facts)), ""]
    if verdict := section.verdict:
        parts.append(Text(printable(verdict.headline), "bold green"))
        if verdict.doubt:
            parts.append(Text(printable(verdict.doubt), "yellow"))
        parts += [*(Text(printable(line)) for line in verdict.advice), ""]
        # Never wrapped, so that it can be pasted.
        code = "\n".join(map(printable, verdict.code))
        parts += [Text(code, "cyan", no_wrap=True, overflow="ignore")]
    if section.factoring:
        parts += "", Text(printable(section.factoring))
    parts += section.table(), ""
    if section.notes:
        parts += *(Text(printable(line)) for line in section.notes), ""
    return parts


_WRITERS: dict[str, Callable[[Report], str]] = {
    ".json": stored.encode,
    ".csv": lambda report: exports.csv_text(report.measurements, report.skipped),
    ".html": lambda report: exports.html(report.machine, report._sections(), whole_page=True),
}


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in (suffixes := (*_WRITERS, ".pb")):
        raise ValueError(f"{path}: a report's suffix must be one of {', '.join(suffixes)}")


def load_report(path: PathLike) -> Report:
    source = as_path(path)
    try:
        return stored.decode(Report, source.read_bytes())
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None
