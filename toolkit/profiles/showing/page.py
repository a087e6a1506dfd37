"""A profile as an HTML page: what took the time, the op tree, a roofline and the padding."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from tensorsmith.core.text import format_seconds
from tensorsmith.display.table_report import TableReport
from tensorsmith.display.templates import PAGE_ROWS, render
from tensorsmith.display.terminal import shortened
from tensorsmith.layout.layout import Layout
from tensorsmith.layout.padding import Named, padding_report
from tensorsmith.profiles.model import Branch, Op, Profile, summed
from tensorsmith.profiles.showing import roofline
from tensorsmith.profiles.showing.op_table import TEXT, cells, op_table

# A browser is slow on more rows. Past them, each scope adds up its other ops in one.
_MOST_ROWS = 5 * PAGE_ROWS
# A scope shows so many rows, and folds the others away. One with a smaller share starts closed.
_OPEN_ROWS, _OPEN_SHARE = 10, 0.05


class _Row(NamedTuple):
    """`kind` is scope, op, or rest for what has no row of its own."""

    kind: str
    op: Op
    cells: dict[str, str]
    # Of the whole time.
    share: float
    remark: str = ""
    children: Sequence["_Row"] = ()
    is_open: bool = False


def _least_shown(root: Branch) -> float:
    """The time that an op or a scope must exceed to have a row."""
    parts = [op for branch in root.descendants() for op in (branch.total, *branch.scope.ops)]
    times = sorted(op.nanoseconds for op in parts)
    return times[-_MOST_ROWS - 1] if len(times) > _MOST_ROWS else -1


def _tree(branch: Branch, profile: Profile, least: float) -> _Row:
    total = profile.root.total.nanoseconds

    def row(kind: str, op: Op) -> _Row:
        share = min(1, op.nanoseconds / total) if total else 0
        return _Row(kind, op, cells(op, total, profile), share)

    children = [child for child in branch.children if child.total.nanoseconds > least]
    rows = [row("op", op) for op in branch.scope.ops if op.nanoseconds > least]
    rows += [_tree(child, profile, least) for child in children]
    if branch.unrecorded:
        rows.append(row("rest", Op(name="(not recorded)", nanoseconds=branch.unrecorded)))
    rows.sort(key=lambda each: -each.op.nanoseconds)
    parts = [*branch.scope.ops, *(child.total for child in branch.children)]
    if rest := [op for op in parts if op.nanoseconds <= least]:
        rows.append(row("rest", summed(rest, f"({len(rest):,} more)")))
    if len(folded := rows[_OPEN_ROWS:]) > 1:
        others = summed([each.op for each in folded], f"{len(folded):,} faster rows")
        rows[_OPEN_ROWS:] = [row("scope", others)._replace(children=folded)]
    unrecorded = sum(each.unrecorded for each in branch.descendants()) / 1e9
    remark = f"{format_seconds(unrecorded)} not recorded" if unrecorded else ""
    own = row("scope", branch.total)
    is_open = branch is profile.root or own.share >= _OPEN_SHARE
    return own._replace(remark=remark, children=rows, is_open=is_open)


def _padding(profile: Profile) -> TableReport:
    """The table of padded arrays: a recording's by their shapes, and a trace's by their ops."""
    arrays: dict[object, Named] = {}
    for op in profile.ops:
        shapes: dict[object, str] = {shape: shape for shape in (*op.operands, op.result)}
        if profile.is_traced:
            shapes = {op: op.result} if op.padding else {}
        for key, shape in shapes.items():
            if shape and key not in arrays:
                arrays[key] = Named(op.name, Layout.parse(shape), op.op_name, op.source)
    padded = [array for array in arrays.values() if array[1].padding_bytes]
    return replace(padding_report("Arrays with padding", padded), top=PAGE_ROWS)


def html_page(profile: Profile) -> str:
    table, root, host = op_table(profile), profile.root, profile.host
    figures = [
        header
        for k, header in enumerate(table.headers)
        if k > 1 and header not in TEXT and (header == "Share" or any(row[k] for row in table.rows))
    ]
    timed = [] if profile.is_relative else profile.ops
    return render(
        "profiles/showing/page.html.jinja",
        title=table.title,
        notes=table.notes,
        lead=table._lead,
        figures=figures,
        tree=_tree(root, profile, _least_shown(root)),
        total=root.total.seconds,
        is_recording=not profile.is_traced,
        roofline=roofline.roofline_of(timed, host.bandwidth, host.peak_flops),
        width=roofline.WIDTH,
        height=roofline.HEIGHT,
        shortened=shortened,
        padding=_padding(profile),
    )
