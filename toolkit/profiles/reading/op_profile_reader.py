"""Reading xprof's op profile."""

import json
from typing import Any

from tensorsmith import schemas
from tensorsmith.hlo.graph import Place
from tensorsmith.profiles.model import Op, Profile, Scope, finite
from tensorsmith.schemas import Metrics, Node, XLAInstruction

_TREES = [
    f"by_{key}{end}"
    for end in ("", "_exclude_idle")
    for key in ("category", "program", "provenance")
]
# What a share of 1 stands for.
_WHOLE_PICOSECONDS = 1e12


def _op(node: Node, metrics: Metrics, group: str) -> Op:
    xla = node.xla or XLAInstruction()
    source = xla.source_info
    return Op(
        name=node.name,
        group=xla.category or group,
        calls=metrics.occurrences,
        nanoseconds=finite(metrics.raw_time) / 1e3,
        flops=finite(metrics.raw_flops),
        nbytes=finite(next(iter(metrics.raw_bytes_accessed_array), 0)),
        description=xla.expression,
        place=Place(source.file_name, source.line_number) if source else Place(),
        op_name=xla.provenance,
    )


def _add_scopes(node: Node, path: str, scopes: dict[str, Scope]) -> None:
    """Add a node's ops and inner scopes. A node with an expression is an op, whatever it holds."""
    scope = scopes.setdefault(path, Scope(path))
    for child in node.children:
        if child.children and not (child.xla and child.xla.expression):
            _add_scopes(child, f"{path}/{child.name}" if path else child.name, scopes)
        elif child.metrics is not None:
            scope.ops.append(_op(child, child.metrics, node.name if path else ""))


def profile_of_trees(message: schemas.Profile) -> Profile | None:
    """The profile in the fullest of a message's trees, or None if it has none."""
    roots: list[Node] = [root for name in _TREES if (root := getattr(message, name)) is not None]
    present = [root for root in roots if root.children or root.metrics is not None]
    if not present:
        return None
    scopes: dict[str, Scope] = {}
    _add_scopes(max(present, key=lambda root: bool(root.children)), "", scopes)
    notes = [f"Device: {message.device_type}"] if message.device_type else []
    return Profile(scopes=list(scopes.values()), is_traced=True, notes=notes)


def profile_of_json(content: dict[str, Any]) -> Profile | None:
    """Some have no times, but only each op's share of the whole, as `time`."""
    shares = []

    def with_time(fields: dict[str, Any]) -> dict[str, Any]:
        share: Any = fields.get("time")
        if type(share) in (int, float) and not fields.keys() & {"rawTime", "raw_time"}:
            shares.append(share)
            fields["rawTime"] = finite(share) * _WHOLE_PICOSECONDS
        return fields

    def read(fields: dict[str, Any]) -> Profile | None:
        message = schemas.Profile.from_json(json.dumps(fields), ignore_unknown_fields=True)
        return profile_of_trees(message)

    profile = read(content)
    if profile is None or profile.root.total.nanoseconds:
        return profile
    relative = read(json.loads(json.dumps(content), object_hook=with_time))
    if relative is None or not shares:
        return profile
    relative.is_relative = True
    # A profile keeps only its slowest ops, so their shares may add up to less than the whole.
    relative.scopes[0].passed = _WHOLE_PICOSECONDS / 1e3
    return relative
