"""Ops in a tree, in which a parent holds the time of its children."""

import functools
import itertools
import re
from dataclasses import dataclass, field

from tensorsmith.profiling.trace.ops import Op, finite, recorded_ops, summed
from tensorsmith.schemas.generated import SavedProfile

_DEEPEST = 64


@dataclass(eq=False)
class Scope:
    name: str
    ops: list[Op] = field(default_factory=list)
    children: list["Scope"] = field(default_factory=list)
    # The seconds that passed in it, if they were measured.
    passed: float = 0

    @functools.cached_property
    def _inside(self) -> Op:
        return summed([*self.ops, *(child.total for child in self.children)])

    @property
    def total(self) -> Op:
        """Threads can make the times inside add up to more than passed."""
        return self._inside._replace(name=self.name, seconds=max(self.passed, self._inside.seconds))

    @property
    def unrecorded(self) -> float:
        """The seconds that are in none of its ops and children. Less than a tick is rounding."""
        rest = self.passed - self._inside.seconds
        return rest if rest > 0.5e-9 else 0

    def all_unrecorded(self) -> float:
        return self.unrecorded + sum(child.all_unrecorded() for child in self.children)

    def all_ops(self) -> list[Op]:
        return [*self.ops, *(op for child in self.children for op in child.all_ops())]


def scopes_of(saved: SavedProfile) -> Scope:
    """A computation named `a/b` is inside the one named `a`, if there is one."""
    data, recording = saved.printer_data, saved.recording
    assert data is not None and recording is not None
    scopes = {info.name: Scope(info.name) for info in data.computation_infos}
    for op, _, _ in recorded_ops(saved):
        scopes[op.group].ops.append(op)
    if recording.trace is None:
        for info in data.computation_infos:
            scopes[info.name].passed += finite(saved.profile_counters[info.profile_index]) / 1e9
    # A recording's entry is the whole run. In a trace, ops of no program have a nameless scope.
    root = scopes.pop(data.entry_computation if recording.trace is None else "", Scope(""))
    root.name = "Total"
    for name, scope in scopes.items():
        cuts = [found.start() for found in itertools.islice(re.finditer("/", name), _DEEPEST)]
        if (cut := next((k for k in reversed(cuts) if name[:k] in scopes), None)) is None:
            root.children.append(scope)
        else:
            scope.name = name[cut + 1 :]
            scopes[name[:cut]].children.append(scope)
    return root
