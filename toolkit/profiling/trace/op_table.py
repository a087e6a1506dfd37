"""Ops as the rows of a table."""

from collections.abc import Callable, Iterable, Sequence

from tensorsmith.core.text import format_bytes, format_seconds
from tensorsmith.display.pictures import Bars
from tensorsmith.display.wide_table import WideTable
from tensorsmith.profiling.trace.ops import Op, summed

RECORDED = "Calls", "Time", "Share", "Best time", "GFLOP/s", "Bytes", "GB/s", "Shapes"
TRACED = (
    *("Calls", "Time", "In pool", "Share", "Flops", "GFLOP/s", "Bytes", "GB/s"),
    *("Shape", "Padding", "Source"),
)
TEXT = "Shapes", "Shape", "Source"
_POOL_NOTE = (
    "On a CPU an op's event ends when it hands its work to the thread pool. 'In pool' is how long "
    "that work then took at least. It counts in the order, the shares and the rates."
)


def format_count(count: float) -> str:
    for size, prefix in (1, ""), (1e3, " k"), (1e6, " M"), (1e9, " G"), (1e12, " T"):
        if count < 999.5 * size:
            return f"{count / size:.3g}{prefix}"
    return f"{count / 1e15:.3g} P"


def _rate(count: float, op: Op) -> str:
    return f"{count / op.weight / 1e9:,.2f}" if count and op.weight and op.share is None else ""


def _if_known(figure: float, form: Callable[[float], str]) -> str:
    return form(figure) if figure else ""


def cells(op: Op, total: float) -> dict[str, str]:
    """By their headers. `total` is the weight that shares are of."""
    unknown = "?" * op.is_uncounted
    return {
        "Calls": _if_known(op.calls, "{:,}".format),
        "Time": format_seconds(op.seconds) if op.share is None else "",
        "In pool": _if_known(op.pool_seconds, format_seconds),
        "Share": f"{op.weight / total:.1%}" if total else "",
        "Best time": _if_known(op.best_seconds, format_seconds),
        "Flops": _if_known(op.flops, format_count) or unknown,
        "GFLOP/s": _rate(op.flops, op),
        "Bytes": _if_known(op.nbytes, format_bytes) or unknown,
        "GB/s": _rate(op.nbytes, op),
        "Shapes": op.shapes,
        "Shape": op.shapes,
        "Padding": "" if op.padding is None else format_bytes(op.padding),
        "Source": op.source,
    }


def title_of(ops: Sequence[Op]) -> str:
    count, total = f"{len(ops):,} op{'s' * (len(ops) != 1)}", summed(ops)
    if total.share is not None:
        return f"{count}, by their shares of the time"
    pool = _if_known(total.pool_seconds, format_seconds)
    more = pool and f", and {pool} more in the thread pool"
    return f"{count}, {format_seconds(total.seconds)} in all{more}"


def total_notes(ops: Sequence[Op]) -> list[str]:
    total, notes = summed(ops), []
    shown = cells(total, 0)
    parts = [
        f"{amount}{f' at {shown[unit]} {unit}' if shown[unit] else ''}"
        for amount, unit, count in (
            (f"{shown['Flops']} flops", "GFLOP/s", total.flops),
            (shown["Bytes"], "GB/s", total.nbytes),
        )
        if count
    ]
    if total.padding is not None:
        parts.append(f"{shown['Padding']} of padding in the results")
    if parts:
        notes.append(f"Total: {', '.join(parts)}.")
    if any(op.is_uncounted for op in ops):
        notes.append("A ? is a cost that the module does not tell. The total leaves it out.")
    return notes + [_POOL_NOTE] * (total.pool_seconds > 0)


def op_table(
    ops: Iterable[Op], group: str, columns: Sequence[str], notes: Iterable[str], total: float = 0
) -> WideTable:
    """The slowest first. `group` says what the ops' groups are. Shares are of `total` if given."""
    ranked = sorted(ops, key=lambda op: -op.weight)
    total = total or sum(op.weight for op in ranked)
    rows = [[op.name, op.group, *map(cells(op, total).__getitem__, columns)] for op in ranked]
    labels = [f"{op.name} ({op.group})" if op.group else op.name for op in ranked]
    bars = Bars(labels, [op.weight for op in ranked], "time", "s")
    figures = [header for header in columns if header not in TEXT]
    return WideTable(title_of(ranked), list(notes), ("Op", group, *columns), rows, figures, bars)
