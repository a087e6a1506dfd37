"""The table of what ran where, and why."""

from collections import defaultdict

from tensorsmith.accelerator.tally import SERVED, SMALL, Totals
from tensorsmith.core.text import format_seconds
from tensorsmith.display.pictures import Bars
from tensorsmith.display.table_report import TableReport

_HEADERS = "Operation", "Calls served", "Time served", "Left to SciPy", "Time in SciPy", "Why"


def report_of(totals: Totals) -> TableReport:
    reasons = defaultdict[str, list[str]](list)
    for (operation, reason), _ in totals.calls.most_common():
        reasons[operation].append(reason)

    def figures(operations: list[str], served: bool) -> tuple[int, float]:
        keys = [(o, r) for o in operations for r in reasons[o] if (r == SERVED) == served]
        return sum(totals.calls[key] for key in keys), sum(
            totals.nanoseconds[key] for key in keys
        ) / 1e9

    seconds = {name: figures([name], True)[1] + figures([name], False)[1] for name in reasons}
    names, rows = sorted(reasons, key=seconds.__getitem__, reverse=True), []
    for name in names:
        row = [name]
        for calls, spent in figures([name], True), figures([name], False):
            row += f"{calls:,}", format_seconds(spent) if calls else ""
        why = (f"{why} ({totals.calls[name, why]:,})" for why in reasons[name] if why != SERVED)
        rows.append([*row, "; ".join(why)])

    (served, on_ours), (left, in_scipy) = figures(names, True), figures(names, False)
    title = (
        f"tensorsmith served {served:,} calls in {format_seconds(on_ours)}, "
        f"and left {left:,} to SciPy, which took {format_seconds(in_scipy)}"
    )
    notes = [] if names else ["The program called nothing in SciPy that can be served."]
    if totals.processes > 1:
        notes.append(f"The calls and times of {totals.processes:,} processes are added up.")
    if totals.seconds_compiling:
        waited = format_seconds(totals.seconds_compiling)
        notes.append(f"Waiting for kernels to load or compile took {waited} more.")
    if any(SMALL in each for each in reasons.values()):
        notes.append("The time of small calls is estimated from a sample.")
    bars = Bars(names, [seconds[name] for name in names], "seconds", "Time")
    return TableReport(title, notes, _HEADERS, rows, _HEADERS[1:-1], bars, top=len(rows))
