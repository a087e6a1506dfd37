"""A profile as an HTML page: the op tree, a roofline and the padding."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from tensorsmith.core.text import format_seconds
from tensorsmith.display.table_report import TableReport
from tensorsmith.display.templates import PAGE_ROWS, render
from tensorsmith.display.wide_table import shortened
from tensorsmith.layout.layout import Layout
from tensorsmith.layout.padding import Named, padding_report
from tensorsmith.profiling.trace import roofline
from tensorsmith.profiling.trace.op_table import TEXT, cells
from tensorsmith.profiling.trace.ops import Op, recorded_ops, summed
from tensorsmith.profiling.trace.scopes import Scope
from tensorsmith.schemas.generated import Recording, SavedProfile

# A browser is slow on more rows. Past them, each scope adds up its other ops in one.
_MOST_ROWS = 5 * PAGE_ROWS
_OPEN_SHARE = 0.02


class _Row(NamedTuple):
    """`kind` is scope, op, or rest for what has no row of its own."""

    kind: str
    op: Op
    cells: dict[str, str]
    # Of the whole time.
    share: float
    remark: str = ""
    children: Sequence["_Row"] = ()


def _least_shown(scope: Scope) -> float:
    """The weight that an op or a scope must exceed to have a row."""
    weights, waiting = list[float](), [scope]
    for each in waiting:
        waiting += each.children
        weights += each.total.weight, *(op.weight for op in each.ops)
    return sorted(weights)[-_MOST_ROWS - 1] if len(weights) > _MOST_ROWS else -1


def _tree(scope: Scope, total: float, least: float) -> _Row:
    def row(kind: str, op: Op) -> _Row:
        return _Row(kind, op, cells(op, total), min(1, op.weight / total) if total else 0)

    rows = [row("op", op) for op in scope.ops if op.weight > least]
    rows += [_tree(each, total, least) for each in scope.children if each.total.weight > least]
    if scope.unrecorded:
        rows.append(row("rest", Op("(not recorded)", "", scope.unrecorded)))
    rows.sort(key=lambda each: -each.op.weight)
    parts = [*scope.ops, *(each.total for each in scope.children)]
    if rest := [op for op in parts if op.weight <= least]:
        rows.append(row("rest", summed(rest)._replace(name=f"({len(rest):,} more)")))
    unrecorded = scope.all_unrecorded()
    remark = f"{format_seconds(unrecorded)} not recorded" if unrecorded else ""
    return row("scope", scope.total)._replace(remark=remark, children=rows)


def padding_of(saved: SavedProfile) -> TableReport:
    """A run's ops work on the same few arrays, and a trace's each write their own."""
    arrays: dict[object, Named] = {}
    layouts: dict[str, Layout] = {}
    for op, _, more in recorded_ops(saved):
        is_traced, written = more.traced is not None, [more.result] * (op.padding is not None)
        for text in filter(None, written if is_traced else (*more.operands, more.result)):
            layout = layouts[text] = layouts.get(text) or Layout.parse(text)
            if layout.padding_bytes:
                key = more.profile_index if is_traced else text
                arrays[key] = Named(op.name, layout, op.op_name, op.source)
    return replace(padding_report("Arrays with padding", arrays.values()), top=PAGE_ROWS)


def html_page(
    table: TableReport,
    root: Scope,
    machine: Recording,
    *,
    padding: TableReport | None = None,
    total: float = 0,
) -> str:
    """`table` has the same ops, and gives the title, the notes and the columns."""
    total = total or root.total.weight
    figures = [
        header
        for k, header in enumerate(table.headers)
        if k > 1 and header not in TEXT and (header == "Share" or any(row[k] for row in table.rows))
    ]
    return render(
        "profiling/trace/page.html.jinja",
        title=table.title,
        notes=table.notes,
        figures=figures or ["Share"],
        tree=_tree(root, total, _least_shown(root)),
        total=total,
        open_share=_OPEN_SHARE,
        is_recording=root.passed > 0,
        roofline=roofline.roofline_of(root.all_ops(), machine.bandwidth, machine.peak_flops),
        width=roofline.WIDTH,
        height=roofline.HEIGHT,
        shortened=shortened,
        padding=padding,
    )
