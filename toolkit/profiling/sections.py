"""A report's content as text, one section a matrix, for the terminal and the HTML page alike."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from tensorsmith.core.text import format_bytes, format_seconds
from tensorsmith.profiling.measurement import (
    Machine,
    MatrixSummary,
    PerformanceMeasurement,
    Skipped,
)
from tensorsmith.sparse.arrays import matrix_facts

HEADERS = "Job", "Format", "Median", "+/-", "vs SciPy", "GFLOP/s", "Bandwidth", "Peak"
LEGEND = (
    "+/- is the standard deviation over the median. Bandwidth is the bytes of operands and "
    "result over the time, as a share of main memory's; it passes 100% when they fit in the "
    "caches. Peak is the memory that one call adds."
)
# Differences smaller than this are within the noise of a few samples.
_CLEARLY_FASTER = 1.1


class Row(NamedTuple):
    job: str
    format: str
    seconds: float
    scipy_seconds: float | None
    cells: tuple[str, ...]
    labels: dict[str, str]


class Section(NamedTuple):
    matrix: MatrixSummary | None
    title: str
    facts: str
    rows: list[Row]
    skipped: list[str]
    best_format: str | None
    advice: list[str]
    python: str


def machine_line(machine: Machine) -> str:
    threads = f"{machine.threads} thread{'s' * (machine.threads != 1)}"
    return f"{machine.processor}, {threads}, memory read at {machine.bandwidth / 1e9:.1f} GB/s"


def _row(record: PerformanceMeasurement) -> Row:
    metrics = record.metrics
    seconds = metrics.get("median_time_ms", 1e3 * record.duration) / 1e3

    def figure(key: str, template: str, scale: float = 1) -> str:
        return template.format(metrics[key] * scale) if key in metrics else ""

    job, label = record.labels.get("job", record.operation), record.labels.get("format", "")
    cells = (
        job,
        label,
        format_seconds(seconds),
        figure("std_dev_ms", "{:.0%}", 1e-3 / seconds) if seconds else "",
        figure("speedup_over_scipy", "{:.1f}x"),
        figure("gflops", "{:.2f}"),
        figure("bandwidth_share", "{:.0%}"),
        format_bytes(record.peak_memory_increase()) if record.peak_memory else "",
    )
    scipy_ms = metrics.get("scipy_time_ms")
    return Row(job, label, seconds, scipy_ms and scipy_ms / 1e3, cells, record.labels)


def _advise(rows: Sequence[Row]) -> tuple[str | None, list[str]]:
    """The format with the lowest geometric mean over the products that have A on the left."""
    by_job: dict[str, dict[str, Row]] = defaultdict(dict)
    for row in rows:
        if (
            " @ " in row.job
            and " @ " not in row.format
            and "plan" not in row.labels
            and row.seconds > 0
        ):
            by_job[row.job][row.format] = row
    compared = {job: formats for job, formats in by_job.items() if len(formats) > 1}
    deciding = {job: formats for job, formats in compared.items() if job.startswith("A @")}
    names = [
        name
        for name in next(iter(deciding.values()), {})
        if all(name in f for f in deciding.values())
    ]
    if not names:
        return None, []
    best = min(
        names, key=lambda n: statistics.geometric_mean(f[n].seconds for f in deciding.values())
    )

    gains = []
    for job, formats in deciding.items():
        theirs = [row.scipy_seconds for row in formats.values() if row.scipy_seconds]
        gain = f" ({min(theirs) / formats[best].seconds:.1f}x SciPy's best)" if theirs else ""
        gains.append(f"{job} takes {format_seconds(formats[best].seconds)}{gain}")
    advice = [f"Use {best}: {' and '.join(gains)}."]
    for job, formats in compared.items():
        fastest = min(formats.values(), key=lambda row: row.seconds)
        if best in formats and (ratio := formats[best].seconds / fastest.seconds) > _CLEARLY_FASTER:
            advice.append(f"For {job} alone, {fastest.format} is {ratio:.1f}x faster than {best}.")
    tuned = [
        row
        for row in rows
        if "plan" in row.labels and best in deciding.get(row.job, ()) and row.seconds > 0
    ]
    for row in tuned:
        ratio = deciding[row.job][best].seconds / row.seconds
        time = f"{format_seconds(row.seconds)} ({ratio:.1f}x {best})"
        advice.append(f"Tuned, {row.job} takes {time} as {row.labels['plan']}.")
    return best, advice + [row.labels.get("remarks", "") for row in tuned[:1]]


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


def sections(
    matrices: Sequence[MatrixSummary],
    measurements: Sequence[PerformanceMeasurement],
    skipped: Sequence[Skipped],
) -> list[Section]:
    known = {matrix.name: matrix for matrix in matrices}
    rows: dict[str, list[Row]] = {name: [] for name in known}
    for record in measurements:
        if record.operation != "sparsity_analysis":
            rows.setdefault(record.labels.get("matrix", "Other records"), []).append(_row(record))
    return [
        Section(
            known.get(name),
            name,
            _facts(known[name]) if name in known else "",
            own,
            _skipped_lines([entry for entry in skipped if entry.matrix == name]),
            *_advise(own),
            next((row.labels["python"] for row in own if "python" in row.labels), ""),
        )
        for name, own in rows.items()
    ]
