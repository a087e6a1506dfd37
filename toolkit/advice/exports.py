"""A report as CSV, as HTML and as a Matplotlib chart."""

import csv
import io
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from tensorsmith.advice.measurement import (
    Machine,
    MatrixSummary,
    PerformanceMeasurement,
    Skipped,
)
from tensorsmith.advice.sections import LEGEND, WINS, Row, Section, machine_line
from tensorsmith.core.text import printable
from tensorsmith.display.pictures import BLUE, GREY, Drawing
from tensorsmith.display.plots import axes_to_draw_on, label
from tensorsmith.display.templates import render
from tensorsmith.sparse.pattern import pattern_drawing

_LABELS = "matrix", "job", "format"
_MEMORY = "memory_before", "memory_after", "peak_memory"


def _as_text(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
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


def _charts(rows: Sequence[Row]) -> list[tuple[str, list[Row], float]]:
    """Each job's rows, and the time that fills its chart. The conversions share one."""
    groups: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        groups["Conversion" if row.timing.is_conversion else row.timing.job].append(row)
    return [
        (job, own, max(max(r.timing.seconds, r.timing.scipy_seconds or 0) for r in own) or 1)
        for job, own in groups.items()
    ]


def _pattern(matrix: MatrixSummary | None) -> Drawing | None:
    if matrix is None or not any(matrix.pattern):
        return None
    return pattern_drawing(matrix.pattern, (matrix.rows, matrix.columns))


def html(machine: Machine, sections: Sequence[Section], whole_page: bool, more: str = "") -> str:
    return render(
        "advice/report.html.jinja",
        machine=machine_line(machine),
        versions=machine.versions,
        sections=[(each, _pattern(each.matrix), _charts(each.rows)) for each in sections],
        legend=LEGEND,
        wins=WINS,
        whole_page=whole_page,
        more=more,
    )


def plot_times(sections: Sequence[Section], ax: Any, more: str) -> Any:
    rows = [row.timing for section in sections for row in section.rows]
    labels = [
        label(f"{section.title + ': ' if len(sections) > 1 else ''}{row.cells[0]} ({row.cells[1]})")
        for section in sections
        for row in section.rows
    ]
    ax, places = axes_to_draw_on(ax, 8, 1.2 + 0.22 * len(rows)), range(len(rows))
    ours = [row.seconds for row in rows]
    ax.barh([y - 0.2 for y in places], ours, 0.4, label="tensorsmith", color=BLUE)
    theirs = [row.scipy_seconds or math.nan for row in rows]
    ax.barh([y + 0.2 for y in places], theirs, 0.4, label="SciPy", color=GREY)
    ax.set_yticks(places, labels, parse_math=False)
    ax.set(xscale="log" if any(ours) else "linear", xlabel="seconds a call (median)", title=more)
    ax.set_ylim(len(rows), -1)
    ax.legend()
    return ax
