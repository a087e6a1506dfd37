"""The report on a program: where its time went, what to change, and what ran where and why."""

import linecache
from collections import Counter, defaultdict

from tensorsmith.accelerator import repeats, sampler
from tensorsmith.accelerator.tally import COMPILING, REPEATED, SERVED, SMALL, Totals
from tensorsmith.core.callers import NO_LINE, SourceLine, shown_file
from tensorsmith.core.text import counted, format_seconds, printable
from tensorsmith.display.pictures import Bars
from tensorsmith.display.table_report import TableReport
from tensorsmith.profiles.program import OtherCost, Program

_FIGURES = "Calls served", "Time served", "Left to SciPy", "Time in SciPy"
_HEADERS = "Operation", *_FIGURES, "Why", "Source"
# Smaller shares of the time are not worth a row or a remark.
_MOST_COSTS, _LEAST_SHARE = 8, 0.01
_LEAST_REPEATS, _LONGEST_CODE = 2, 200


def _source(line: SourceLine | None) -> str:
    file, number = line or NO_LINE
    return f"{printable(shown_file(file))}:{number}" if file else ""


def _other_costs(samples: sampler.Samples) -> list[OtherCost]:
    """A library's function has one row, with the line from which it took the most time."""
    groups = defaultdict[tuple[str, SourceLine | None], Counter[SourceLine]](Counter)
    for (function, line), seconds in samples.items():
        if function != sampler.SERVED:
            own_line = line if function == sampler.USERS_OWN else None
            groups[function, own_line].update({line: seconds})
    least = _LEAST_SHARE * sum(samples.values())
    largest = sorted(groups.items(), key=lambda item: -item[1].total())[:_MOST_COSTS]
    costs = []
    for (function, _), lines in largest:
        [(line, _)] = lines.most_common(1)
        code = linecache.getline(*line).strip()[:_LONGEST_CODE]
        if lines.total() >= least:
            costs.append(
                OtherCost(printable(function), lines.total(), _source(line), printable(code))
            )
    return costs


def _repeats(totals: Totals, least_seconds: float) -> list[str]:
    findings = []
    for key, count in totals.calls.most_common():
        if key.reason != REPEATED or count < _LEAST_REPEATS:
            continue
        whole = key._replace(reason=SERVED)
        if (seconds := totals.nanoseconds[whole] / 1e9) >= least_seconds:
            done, remedy = repeats.ADVICE[key.operation]
            findings.append(
                f"{_source(key.line) or 'A library'} {done} again at least {count:,} times. Its "
                f"{totals.calls[whole]:,} calls of {key.operation} took {format_seconds(seconds)}. "
                f"{remedy}"
            )
    return findings


def _cold_cache(totals: Totals) -> list[str]:
    keys = [key for key in totals.calls if key.reason == COMPILING]
    calls = sum(totals.calls[key] for key in keys)
    parts = []
    if calls:
        seconds = format_seconds(sum(totals.nanoseconds[key] for key in keys) / 1e9)
        parts.append(f"{counted(calls, 'call')} spent {seconds} in SciPy meanwhile")
    # Loading what is cached takes less than any compile.
    if totals.seconds_compiling > 0.3 * totals.processes:
        parts.append(f"waiting for them took {format_seconds(totals.seconds_compiling)}")
    if not parts:
        return []
    return [
        f"Kernels had to be compiled: {', and '.join(parts)}. Later runs find them in the cache, "
        "which `tensorsmith warmup` fills ahead of time."
    ]


def program_of(totals: Totals, samples: sampler.Samples, passed_seconds: float) -> Program:
    busy = sum(samples.values())
    served = sum(
        seconds for (function, _), seconds in samples.items() if function == sampler.SERVED
    )
    findings = [*_repeats(totals, _LEAST_SHARE * busy), *_cold_cache(totals)]
    return Program(passed_seconds, busy, served, _other_costs(samples), findings)


def _row(operation: str, totals: Totals) -> tuple[float, list[str]]:
    """The seconds of all an operation's calls, and its row in the report."""
    keys = [key for key, _ in totals.calls.most_common() if key.operation == operation]
    by_reason = [key for key in keys if key.line is None]
    left = [key for key in by_reason if key.reason != SERVED]
    row = [operation]
    for part in [key for key in by_reason if key.reason == SERVED], left:
        calls, seconds = totals.figures(part)
        row += f"{calls:,}", format_seconds(seconds) if calls else ""
    why = "; ".join(f"{key.reason} ({totals.calls[key]:,})" for key in left)
    lines = (key for key, _ in totals.nanoseconds.most_common() if key.operation == operation)
    source = next((_source(key.line) for key in lines if key.line), "")
    return totals.figures(by_reason)[1], [*row, why, source]


def report_of(totals: Totals, program: Program | None = None) -> TableReport:
    """The report on some counts. Without a `program`, it has only the calls that can be served."""
    keys = [key for key in totals.calls if key.line is None]
    names = dict.fromkeys(key.operation for key in keys)
    ranked = sorted((_row(name, totals) for name in names), key=lambda pair: -pair[0])
    served, on_ours = totals.figures([key for key in keys if key.reason == SERVED])
    left, in_scipy = totals.figures([key for key in keys if key.reason != SERVED])
    summary = (
        f"tensorsmith served {served:,} calls in {format_seconds(on_ours)}, "
        f"and left {left:,} to SciPy, which took {format_seconds(in_scipy)}"
    )
    notes = [*(program.findings if program else _cold_cache(totals))]
    if not names:
        notes.append("The program called nothing in SciPy that can be served.")
    if totals.processes > 1:
        notes.append(f"The calls and times of {totals.processes:,} processes are added up.")
    if any(key.reason == SMALL for key in keys):
        notes.append("The time of small calls is estimated from a sample.")
    rows = [row for _, row in ranked]
    bars = Bars([row[0] for row in rows], [seconds for seconds, _ in ranked], "time", "s")
    report = TableReport(
        summary, notes, _HEADERS, rows, _FIGURES, bars, top=len(rows), _prose=["Why"]
    )
    if program:
        report.title, report._lead, report._heading = program.headline(), program.tables(), summary
    return report
