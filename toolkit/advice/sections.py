"""A report's content as text, one section a matrix, for the terminal and the HTML page alike."""

import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from tensorsmith.advice.contest import RACE, plainest_first
from tensorsmith.advice.measurement import (
    ANALYSIS,
    Machine,
    MatrixSummary,
    PerformanceMeasurement,
    Skipped,
)
from tensorsmith.advice.timings import Contests, Timing, contests_in, timing_of
from tensorsmith.advice.verdict import Verdict, verdict_of
from tensorsmith.core.text import format_bytes, format_count, format_seconds
from tensorsmith.display.table_report import TableReport
from tensorsmith.profiles.model import Host
from tensorsmith.sparse.arrays import matrix_facts

_HEADERS = "Job", "Format", "Median", "+/-", "vs SciPy", "GFLOP/s", "Traffic", "Peak"
WINS, TIES = "*", "="
LEGEND = (
    f"{WINS} wins its job and {TIES} ties with it: formats within 15% are a "
    "tie, which the plainer one wins. +/- is half the spread of the middle half of the samples. "
    "vs SciPy is how many times as fast as SciPy in the same format, or where it says csr, as "
    "SciPy in csr, since SciPy lacks that format. Traffic is the bytes of operands and result a "
    "second, as a share of main memory's rate. Peak is the memory that one call adds."
)


class Row(NamedTuple):
    timing: Timing
    mark: str
    cells: tuple[str, ...]


class Section(NamedTuple):
    matrix: MatrixSummary | None
    title: str
    facts: str
    verdict: Verdict | None
    rows: list[Row]
    notes: list[str]
    # A sentence on what factoring the matrix would take, or none.
    factoring: str

    def table(self) -> TableReport:
        cells = [row.cells for row in self.rows]
        winners = {number for number, row in enumerate(self.rows) if row.mark == WINS}
        return TableReport("", [], _HEADERS, cells, _HEADERS[2:], top=len(cells), _strong=winners)


def machine_line(machine: Machine) -> str:
    return str(Host(machine.processor, machine.threads, machine.bandwidth))


def _marks(contests: Contests) -> dict[int, str]:
    """The marks of each job's winner and ties, keyed by the `id` of their timings."""
    marks = {}
    for job, rivals in contests.items():
        field = {name: {job: each.samples} for name, each in plainest_first(rivals).items()}
        outcome = RACE.decide(field)
        marks[id(rivals[outcome.winner])] = WINS
        marks |= {id(rivals[name]): TIES for name in outcome.ties}
    return marks


def _spread(record: PerformanceMeasurement, timing: Timing) -> str:
    if len(timing.samples) < 2 or not record.samples:
        return ""
    low, middle, high = statistics.quantiles(timing.samples, method="inclusive")
    return f"{(high - low) / 2 / middle:.0%}"


def _row(record: PerformanceMeasurement, timing: Timing, mark: str) -> Row:
    def figure(key: str, template: str) -> str:
        return template.format(record.metrics[key]) if key in record.metrics else ""

    cells = (
        timing.job,
        f"{timing.format} {mark}".strip(),
        format_seconds(timing.seconds),
        _spread(record, timing),
        figure("speedup_over_scipy", "{:.1f}x" if timing.scipy_has_format else "{:.1f}x csr"),
        figure("gflops", "{:.2f}"),
        figure("bandwidth_share", "{:.0%}"),
        format_bytes(record.peak_memory_increase()) if record.peak_memory else "",
    )
    return Row(timing, mark, cells)


def _facts(matrix: MatrixSummary) -> str:
    return matrix_facts((matrix.rows, matrix.columns), matrix.dtype, matrix.entries)


def _factoring(analysis: PerformanceMeasurement) -> str:
    if reason := analysis.labels.get("not_factored"):
        return f"There is no estimate for factoring it: {reason}."
    keys = "factor_time_ms", "factor_bytes", "factor_entries"
    milliseconds, nbytes, entries = (analysis.metrics.get(key, math.nan) for key in keys)
    if not math.isfinite(milliseconds + nbytes + entries):
        return ""
    return (
        f"Factoring it, as ts.factorize or an accelerated splu does, would take roughly "
        f"{format_seconds(float(f'{milliseconds:.1g}') / 1e3)} and {format_bytes(nbytes)}, "
        f"for a factor of {format_count(entries)} entries."
    )


def _skipped_lines(skipped: Sequence[Skipped]) -> list[str]:
    by_reason: dict[str, list[Skipped]] = defaultdict(list)
    for entry in skipped:
        by_reason[entry.reason].append(entry)
    lines = []
    for reason, entries in by_reason.items():
        jobs = ", ".join(dict.fromkeys(entry.job for entry in entries))
        formats = ", ".join(dict.fromkeys(entry.format for entry in entries))
        # A format that cannot be reached has none of its products timed either.
        what = formats if entries[0].job.startswith("from ") else f"{jobs} ({formats})"
        lines.append(f"Skipped {what}: {reason}.")
    return lines


def _section(
    name: str,
    matrix: MatrixSummary | None,
    records: Sequence[PerformanceMeasurement],
    skipped: Sequence[Skipped],
) -> Section:
    timed = [(record, timing_of(record)) for record in records if record.operation != ANALYSIS]
    analyses = (each for each in reversed(records) if each.operation == ANALYSIS)
    analysis = next(analyses, PerformanceMeasurement(ANALYSIS))
    timings = [timing for _, timing in timed]
    verdict, marks = verdict_of(timings, analysis.labels), _marks(contests_in(timings))
    rows = [_row(record, timing, marks.get(id(timing), "")) for record, timing in timed]
    notes = [*(verdict.notes if verdict else []), *_skipped_lines(skipped)]
    facts = _facts(matrix) if matrix else ""
    return Section(matrix, name, facts, verdict, rows, notes, _factoring(analysis))


def sections(
    matrices: Sequence[MatrixSummary],
    measurements: Sequence[PerformanceMeasurement],
    skipped: Sequence[Skipped],
) -> list[Section]:
    known = {matrix.name: matrix for matrix in matrices}
    records: dict[str, list[PerformanceMeasurement]] = {name: [] for name in known}
    for record in measurements:
        records.setdefault(record.labels.get("matrix", "Other records"), []).append(record)
    return [
        _section(name, known.get(name), own, [entry for entry in skipped if entry.matrix == name])
        for name, own in records.items()
    ]
