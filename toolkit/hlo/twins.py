"""Knowing a computation again. The canonical print style repeats each one where it is called."""

from collections import defaultdict, deque

from tensorsmith.hlo.graph import Computation
from tensorsmith.hlo.opcodes import CALLING


class Twins:
    def __init__(self) -> None:
        # Most modules never ask, so computations wait here until one does.
        self._waiting: list[tuple[str, Computation]] = []
        self._names = defaultdict[object, deque[str]](deque)
        # For each computation, one name that stands for all its twins.
        self._family: dict[str, str] = {}

    def _content(self, computation: Computation) -> object:
        return computation.root, *(
            (
                (each.name, each.shape, each.opcode, each.literal, *each.inputs),
                *(pair for pair in each.attributes.items() if pair[0] not in CALLING),
                *(self._family.get(callee, callee) for callee in each.callees),
            )
            for each in computation.instructions.values()
        )

    def add(self, name: str, computation: Computation) -> None:
        self._waiting.append((name, computation))

    def name_of(self, computation: Computation) -> str | None:
        """The name of an equal computation, if any. Where several are equal, they take turns."""
        for name, each in self._waiting:
            names = self._names[self._content(each)]
            self._family[name] = self._family[names[0]] if names else name
            names.append(name)
        self._waiting.clear()
        if not (twins := self._names.get(self._content(computation))):
            return None
        twins.rotate(-1)
        return twins[-1]
