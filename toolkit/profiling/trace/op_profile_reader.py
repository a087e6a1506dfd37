"""Reading xprof's op profile, of this or an earlier version."""

import json
import re
import struct
from typing import Any

from tensorsmith.layout.hlo_graph import Place
from tensorsmith.profiling.trace.ops import Op, finite
from tensorsmith.profiling.trace.scopes import Scope
from tensorsmith.schemas import Metrics, Node, Profile, XLAInstruction
from tensorsmith.schemas.runtime import retired_number

# The doubles that old writers put in Metrics: the share of the time, and the bytes.
_OLD_SHARE, _OLD_BYTES = 1, 13
_OLD_NAMES = {"time": _OLD_SHARE, "rawBytesAccessed": _OLD_BYTES, "raw_bytes_accessed": _OLD_BYTES}
_TREES = [
    f"by_{key}{end}"
    for end in ("", "_exclude_idle")
    for key in ("category", "program", "provenance")
]


def _object(value: Any) -> dict[str, Any]:
    """Google's reader takes any empty value for an empty message."""
    return value if isinstance(value, dict) else {}


def _restore_old_fields(node: Node, content: dict[str, Any]) -> None:
    old = _object(content.get("metrics"))
    for name, number in _OLD_NAMES.items():
        if node.metrics is not None and type(old.get(name)) in (int, float):
            node.metrics.merge(struct.pack("<Bd", number << 3 | 1, finite(old[name])))
    for child, fields in zip(node.children, content.get("children") or (), strict=False):
        _restore_old_fields(child, _object(fields))


def profile_in_json(content: dict[str, Any]) -> Profile:
    """Retired fields become unknown ones, as they do in the binary form."""
    profile = Profile.from_json(json.dumps(content), ignore_unknown_fields=True)
    for name, fields in content.items():
        key = re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name)
        if key in _TREES and (root := getattr(profile, key)) is not None:
            _restore_old_fields(root, _object(fields))
    return profile


def _share(node: Node) -> float:
    return 0 if node.metrics is None else finite(retired_number(node.metrics, _OLD_SHARE))


def _has_times(node: Node) -> bool:
    return bool(node.metrics and finite(node.metrics.raw_time)) or any(
        map(_has_times, node.children)
    )


def _op(node: Node, metrics: Metrics, group: str, whole: float | None) -> Op:
    """`whole` is the seconds that shares are of, or None if the profile has only shares."""
    xla = node.xla or XLAInstruction()
    nbytes = next(iter(metrics.raw_bytes_accessed_array), retired_number(metrics, _OLD_BYTES))
    source = xla.source_info
    return Op(
        node.name,
        xla.category or group,
        finite(metrics.raw_time) / 1e12 or _share(node) * (whole or 0),
        metrics.occurrences,
        finite(metrics.raw_flops),
        finite(nbytes),
        shapes=xla.expression,
        source=str(Place(source.file_name, source.line_number)) if source else "",
        op_name=xla.provenance,
        share=_share(node) if whole is None else None,
    )


def _scope(node: Node, name: str, whole: float | None) -> Scope:
    """An op's children are the parts of a fusion, unless they are ops that it stands for."""
    scope = Scope(name)
    for child in node.children:
        if child.children and not (child.xla and child.xla.expression):
            scope.children.append(_scope(child, child.name, whole))
        elif child.metrics is not None:
            scope.ops.append(_op(child, child.metrics, name, whole))
    return scope


def tree_in(profile: Profile) -> tuple[Scope, float] | None:
    """The fullest of its trees. If it has only shares, also what they are of, and else 0."""
    roots: list[Node] = [root for name in _TREES if (root := getattr(profile, name)) is not None]
    present = [root for root in roots if root.children or root.metrics is not None]
    if (root := max(present, key=lambda root: bool(root.children), default=None)) is None:
        return None
    whole = finite(root.metrics.raw_time) / 1e12 if root.metrics else 0
    tree = _scope(root, "", whole if _has_times(root) else None)
    tree.name = "Total"
    # A profile keeps only its slowest ops, so their shares may add up to less than the whole.
    return tree, 0 if _has_times(root) else _share(root) or 1
