"""A trace's time by where its ops come from: source lines, named scopes and programs."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from tensorsmith.core.text import format_seconds
from tensorsmith.display.pictures import Bars
from tensorsmith.display.table_report import TableReport
from tensorsmith.profiles.model import Op, Profile, summed

_SHOWN_ROWS, _DEEPEST = 8, 8
_NO_LINE = "(added by the compiler)"
# JAX puts these in an op's name beside the user's scopes: calls, control flow and einsum's axes.
_CALL, _TRANSFORM = re.compile(r"\bp?jit\([^()]*\)"), re.compile(r"\b\w+\(|\)")
_NO_SCOPE = re.compile(
    r"|while|body|cond|body_pred|branch_\d+_fun|closed_call|checkpoint|rematted_computation"
    r"|scan|shard_map|.*->.*"
)

Groups = Mapping[str, Sequence[Op]]


def _named_scopes(op: Op) -> list[str]:
    """An op's scopes, the outermost first. A gradient's count as those of its forward pass."""
    path = _CALL.sub("", op.op_name.partition(";")[0][:1000]).rpartition("/")[0]
    names = [each for each in _TRANSFORM.sub("", path).split("/") if not _NO_SCOPE.fullmatch(each)]
    return ["/".join(names[: depth + 1]) for depth in range(len(names[:_DEEPEST]))]


def _by_line(profile: Profile) -> Groups:
    groups = defaultdict[str, list[Op]](list)
    for op in profile.ops:
        groups[str(op.place) or op.nearby or _NO_LINE].append(op)
    return {} if groups.keys() == {_NO_LINE} else groups


def _by_named_scope(profile: Profile) -> Groups:
    groups = defaultdict[str, list[Op]](list)
    for op in profile.ops:
        for scope in _named_scopes(op):
            groups[scope].append(op)
    # A scope that holds nothing but one other says nothing more.
    idle = {
        outer
        for name, ops in groups.items()
        if len(groups.get(outer := name.rpartition("/")[0], ())) == len(ops)
    }
    return {name: ops for name, ops in groups.items() if name not in idle}


def _by_program(profile: Profile) -> Groups:
    if len(profile.root.children) < 2 or not any(op.opcode for op in profile.ops):
        return {}
    return {
        program.name: [op for branch in program.descendants() for op in branch.scope.ops]
        for program in profile.root.children
    }


def _ranked(groups: Groups) -> list[Op]:
    totals = (summed(ops, name) for name, ops in groups.items())
    return sorted(totals, key=lambda total: -total.nanoseconds)


def _table(title: str, header: str, groups: Groups, whole: float) -> TableReport:
    totals, rows = _ranked(groups), []
    for total in totals:
        ops = groups[total.name]
        slowest = max(ops, key=lambda op: op.nanoseconds)
        figures = format_seconds(total.seconds), f"{total.nanoseconds / whole:.1%}", f"{len(ops):,}"
        rows.append((total.name, *figures, slowest.name, slowest.op_name.rpartition("/")[2]))
    headers = header, "Time", "Share", "Ops", "Slowest op", "Made by"
    bars = Bars([total.name for total in totals], [total.seconds for total in totals], "time", "s")
    return TableReport(title, [], headers, rows, headers[1:4], bars, top=_SHOWN_ROWS)


def origin_tables(profile: Profile) -> list[TableReport]:
    whole = profile.root.total.nanoseconds
    kinds = (
        ("By source line", "Source", _by_line(profile)),
        ("By named_scope, each with those inside it", "Scope", _by_named_scope(profile)),
        ("By program", "Program", _by_program(profile)),
    )
    return [_table(*kind, whole) for kind in kinds if kind[2] and whole]


def slowest_line(profile: Profile) -> list[str]:
    """A sentence, if any op has a line."""
    whole = profile.root.total.nanoseconds
    lines = [total for total in _ranked(_by_line(profile)) if total.name != _NO_LINE]
    if not lines or not whole:
        return []
    return [
        f"The slowest line is {lines[0].name}, with {lines[0].nanoseconds / whole:.0%} of the time."
    ]
