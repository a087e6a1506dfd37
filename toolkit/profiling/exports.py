"""A report as CSV, as HTML and as a Matplotlib chart."""

import csv
import io
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from tensorsmith.core.text import format_seconds, printable
from tensorsmith.profiling.measurement import Machine, PerformanceMeasurement, Skipped
from tensorsmith.profiling.sections import HEADERS, LEGEND, Row, Section, machine_line

_LABELS = "matrix", "job", "format"
_MEMORY = "memory_before", "memory_after", "peak_memory"
_SHADES = 6


def _as_text(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def csv_text(measurements: Sequence[PerformanceMeasurement], skipped: Sequence[Skipped]) -> str:
    metrics = list(dict.fromkeys(key for record in measurements for key in record.metrics))
    figures = ["duration_ms", *_MEMORY, "memory_delta", *map(_as_text, metrics)]
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["operation", *_LABELS, *figures, "skipped"])
    for record in measurements:
        names = [record.operation, *(record.labels.get(label, "") for label in _LABELS)]
        used = [*(getattr(record, field) for field in _MEMORY), record.memory_delta()]
        writer.writerow(
            [
                *map(_as_text, names),
                1e3 * record.duration,
                *(used if any(used) else [""] * len(used)),
                *(record.metrics.get(key, "") for key in metrics),
                "",
            ]
        )
    for entry in skipped:
        names = ["", entry.matrix, entry.job, entry.format, *[""] * len(figures), entry.reason]
        writer.writerow(map(_as_text, names))
    return text.getvalue()


def _shaded_paths(pattern: list[list[int]]) -> dict[float, str]:
    """One SVG path for each opacity, which grows with the logarithm of a cell's count."""
    most = max((count for row in pattern for count in row), default=0)
    paths: dict[float, str] = defaultdict(str)
    for y, row in enumerate(pattern):
        for x, count in enumerate(row):
            if count > 0:
                shade = math.ceil(_SHADES * math.log1p(count) / math.log1p(most))
                paths[round(0.15 + 0.85 * shade / _SHADES, 2)] += f"M{x} {y}h1v1h-1z"
    return paths


def _charts(rows: Sequence[Row]) -> list[tuple[str, list[Row], float]]:
    """Each job's rows, and the time that fills its chart. The conversions share one."""
    groups: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        groups["Conversion" if row.job.startswith("from ") else row.job].append(row)
    return [
        (job, own, max(max(row.seconds, row.scipy_seconds or 0) for row in own) or 1)
        for job, own in groups.items()
    ]


def html(machine: Machine, sections: Sequence[Section], whole_page: bool) -> str:
    import jinja2

    loader = jinja2.PackageLoader("tensorsmith.profiling", ".")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(seconds=format_seconds, shaded_paths=_shaded_paths, charts=_charts)
    return environment.get_template("report.html.jinja").render(
        machine=machine_line(machine),
        versions=machine.versions,
        sections=sections,
        headers=HEADERS,
        legend=LEGEND,
        whole_page=whole_page,
    )


def plot_times(sections: Sequence[Section], ax: Any) -> Any:
    try:
        import matplotlib.pyplot as plt
    except ImportError:
        raise ImportError("plot needs Matplotlib: install tensorsmith's 'plot' extra") from None

    rows = [row for section in sections for row in section.rows]
    labels = [
        printable(f"{section.title + ': ' if len(sections) > 1 else ''}{row.job} ({row.format})")
        for section in sections
        for row in section.rows
    ]
    if ax is None:
        _, ax = plt.subplots(figsize=(8, 1.2 + 0.3 * len(rows)), layout="constrained")
    places = range(len(rows))
    ax.barh([y - 0.2 for y in places], [row.seconds for row in rows], 0.4, label="tensorsmith")
    theirs = [row.scipy_seconds or math.nan for row in rows]
    ax.barh([y + 0.2 for y in places], theirs, 0.4, label="SciPy", color="0.7")
    ax.set_yticks(places, labels, parse_math=False)
    ax.set(xscale="log" if rows else "linear", xlabel="seconds a call (median)")
    ax.invert_yaxis()
    ax.legend()
    return ax
