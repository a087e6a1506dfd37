"""A report's content as text, one section a matrix, for the terminal and the HTML page alike."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from tensorsmith.core.text import format_bytes, format_seconds
from tensorsmith.profiling import margins
from tensorsmith.profiling.measurement import (
    ANALYSIS,
    Machine,
    MatrixSummary,
    PerformanceMeasurement,
    Skipped,
)
from tensorsmith.profiling.timings import Contests, Timing, contests_in, timing_of
from tensorsmith.profiling.verdict import Verdict, verdict_of
from tensorsmith.sparse.arrays import matrix_facts

HEADERS = "Job", "Format", "Median", "+/-", "vs SciPy", "GFLOP/s", "Traffic", "Peak"
WINS, TIES = "*", "="
LEGEND = (
    f"{WINS} wins its job and {TIES} ties with it: formats within 15%, or too close to tell, are a "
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


def machine_line(machine: Machine) -> str:
    threads = f"{machine.threads} thread{'s' * (machine.threads != 1)}"
    return f"{machine.processor}, {threads}, memory read at {machine.bandwidth / 1e9:.1f} GB/s"


def _marks(contests: Contests) -> dict[int, str]:
    """By the identity of each job's latest timings."""
    marks = {}
    for job, rivals in contests.items():
        outcome = margins.decide({name: {job: each.samples} for name, each in rivals.items()})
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
    origin = next((each.labels for each in reversed(records) if each.operation == ANALYSIS), {})
    timings = [timing for _, timing in timed]
    verdict, marks = verdict_of(timings, origin), _marks(contests_in(timings))
    rows = [_row(record, timing, marks.get(id(timing), "")) for record, timing in timed]
    notes = [*(verdict.notes if verdict else []), *_skipped_lines(skipped)]
    return Section(matrix, name, _facts(matrix) if matrix else "", verdict, rows, notes)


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
