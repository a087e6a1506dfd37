"""A run's report: what took the time, and then a row for each op."""

import itertools
import re
from collections.abc import Callable

from tensorsmith.core.text import counted, format_bytes, format_count, format_seconds
from tensorsmith.display.pictures import Bars
from tensorsmith.display.table_report import TableReport
from tensorsmith.profiles.model import Op, Profile, summed
from tensorsmith.profiles.showing.origins import origin_tables, slowest_line

_RECORDED = "Calls", "Time", "Share", "Best time", "GFLOP/s", "Bytes", "GB/s", "Shapes", "Source"
_TRACED = (
    *("Calls", "Time", "In pool", "Share", "Flops", "GFLOP/s", "Bytes", "GB/s"),
    *("Shape", "Padding", "Source", "Operands"),
)
TEXT = "Shapes", "Shape", "Source", "Operands"
_POOL_NOTE = (
    "On a CPU an op's event ends when it hands its work to XLA's thread pool. "
    "'In pool' is the part of its time that came after that."
)


def shapes_of(op: Op, profile: Profile) -> str:
    if profile.is_traced:
        return op.result or op.description
    return f"{', '.join(op.operands)} -> {op.result}" if op.result else "various"


def _operands_of(op: Op) -> str:
    """An op's operands as text, without the order of their axes unless they have tiles."""
    runs = [(shape, len(list(run))) for shape, run in itertools.groupby(op.operands)]
    listed = ", ".join(shape if count == 1 else f"{count} x {shape}" for shape, count in runs)
    return re.sub(r"\{[\d,]*\}", "", listed)


def _if_positive(figure: float, form: Callable[[float], str]) -> str:
    return form(figure) if figure > 0 else ""


def _cost(figure: float, form: Callable[[float], str], op: Op) -> str:
    if figure < 0 and op.opcode:
        return "?"
    return f"at least {form(figure)}" if op.is_partial and figure else _if_positive(figure, form)


def _rate(count: float, op: Op) -> str:
    return f"{count / op.nanoseconds:,.2f}" if count > 0 and op.nanoseconds else ""


def cells(op: Op, total: float, profile: Profile) -> dict[str, str]:
    """An op's cells, keyed by their headers. Shares are of `total` nanoseconds."""
    shapes = shapes_of(op, profile) if op.calls or profile.is_traced else ""
    shown = {
        "Calls": _if_positive(op.calls, "{:,}".format),
        "Time": format_seconds(op.seconds),
        "In pool": _if_positive(op.pool_nanoseconds / 1e9, format_seconds),
        "Share": f"{op.nanoseconds / total:.1%}" if total else "",
        "Best time": _if_positive(op.best_seconds, format_seconds),
        "Flops": _cost(op.flops, format_count, op),
        "GFLOP/s": _rate(op.flops, op),
        "Bytes": _cost(op.nbytes, format_bytes, op),
        "GB/s": _rate(op.nbytes, op),
        "Shapes": shapes,
        "Shape": shapes,
        "Padding": "" if op.padding is None else format_bytes(op.padding),
        "Source": op.source,
        "Operands": _operands_of(op) if profile.is_traced else "",
    }
    return shown | dict.fromkeys(("Time", "GFLOP/s", "GB/s"), "") if profile.is_relative else shown


def dropped_notes(profile: Profile) -> list[str]:
    if not profile.dropped_spans:
        return []
    return [f"The timeline leaves out the last {profile.dropped_spans:,} calls and scopes."]


def _recording_notes(profile: Profile) -> list[str]:
    notes = [str(profile.host), *dropped_notes(profile)]
    outside = sum(branch.unrecorded for branch in profile.root.descendants())
    if profile.start_ns and profile.ops and outside and not profile.program:
        passed, rest = (format_seconds(each / 1e9) for each in (profile.root.scope.passed, outside))
        notes.append(f"{passed} passed. Not recorded, since it was in no call: {rest}.")
    return notes


def _trace_notes(profile: Profile) -> list[str]:
    total = summed(profile.ops)
    shown, parts = cells(total, 0, profile), []
    for amount, word, unit in ("Flops", " flops", "GFLOP/s"), ("Bytes", "", "GB/s"):
        if shown[amount]:
            rate = f" at {shown[unit]} {unit}" if shown[unit] else ""
            parts.append(f"{shown[amount]}{word}{rate}")
    if total.padding is not None:
        parts.append(f"{shown['Padding']} of padding in the results")
    notes = slowest_line(profile)
    if parts:
        notes.append(f"Total: {', '.join(parts)}.")
    if any(op.opcode and min(op.flops, op.nbytes) < 0 for op in profile.ops):
        notes.append("A ? is a cost that the module does not tell. The total leaves it out.")
    if total.pool_nanoseconds:
        notes.append(_POOL_NOTE)
    return notes


def _group_header(profile: Profile) -> str:
    if not profile.is_traced:
        return "Scope"
    return "Program" if any(op.opcode for op in profile.ops) else "Group"


def op_table(profile: Profile) -> TableReport:
    ranked = sorted(profile.ops, key=lambda op: -op.nanoseconds)
    in_ops = summed(ranked)
    total = profile.root.total.nanoseconds if profile.is_traced else in_ops.nanoseconds
    columns = _TRACED if profile.is_traced else _RECORDED
    rows = [
        [op.name, op.group, *map(cells(op, total, profile).__getitem__, columns)] for op in ranked
    ]
    labels = [f"{op.name} ({op.group})" if op.group else op.name for op in ranked]
    title = f"{counted(len(ranked), 'op')}, {format_seconds(in_ops.seconds)} in all"
    if profile.is_relative:
        title = f"{counted(len(ranked), 'op')}, by their shares of the time"
    notes = _trace_notes(profile) if profile.is_traced else _recording_notes(profile)
    table = TableReport(
        title,
        [*notes, *profile.notes],
        ("Op", _group_header(profile), *columns),
        rows,
        [header for header in columns if header not in TEXT],
        Bars(labels, [op.seconds for op in ranked], "time", "s"),
    )
    if program := profile.program:
        table.title, table.notes = program.headline(), [*program.findings, *table.notes]
        table._lead, table._heading = program.tables(), f"Served: {title}"
    elif profile.is_traced and not profile.is_relative:
        table._lead = origin_tables(profile)
        table._heading = "By op" if table._lead else ""
    return table
