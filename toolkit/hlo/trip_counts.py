"""How often a `while` loop runs.

XLA notes the count in most compiled modules. Where it has not, as before compiling or in the
canonical print style, a counter that goes from a constant up to a constant is followed.
"""

import functools
import re
from typing import NamedTuple

from tensorsmith.hlo.graph import Graph, Instruction
from tensorsmith.layout.element_types import BITS

_NOTED = re.compile(r'known_trip_count\\?":\s*+\{\s*+(?:\}|\\?"n\\?":\s*+\\?"?([0-9]{1,18})\b)')
_INTEGER = re.compile(r"-?[0-9]{1,19}")
_MOST_STEPS = 150


class _Value(NamedTuple):
    """`offset` more than the element `slot` of the loop's state, or if that is None a constant."""

    slot: int | None
    offset: int


class _Site(NamedTuple):
    """An instruction, and the site of the fusion or call that its computation runs for."""

    computation: str
    instruction: Instruction
    caller: "_Site | None" = None


class _Tracer:
    """Follows integers back to where they come from. What it cannot follow is a LookupError."""

    def __init__(self, graph: Graph) -> None:
        self._computations, self._steps = graph.computations, 0

    def root(self, name: str, caller: _Site | None = None) -> _Site:
        computation = self._computations[name]
        return self._source(_Site(name, computation.instructions[computation.root], caller))

    def operand(self, site: _Site, number: int) -> _Site:
        named = self._computations[site.computation].instructions[site.instruction.inputs[number]]
        return self._source(site._replace(instruction=named))

    def _source(self, site: _Site) -> _Site:
        """The site that a value comes from, past copies, calls and tuples that only hand it on."""
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise LookupError("too far")
        instruction = site.instruction
        match instruction.opcode:
            case "copy":
                return self.operand(site, 0)
            case "fusion" | "call":
                return self.root(instruction.callees[0], site)
            case "parameter" if site.caller:
                return self.operand(site.caller, int(instruction.literal))
            case "get-tuple-element":
                if (whole := self.operand(site, 0)).instruction.opcode == "tuple":
                    return self.operand(whole, int(instruction.attributes["index"]))
        return site

    def value(self, site: _Site) -> _Value:
        instruction = site.instruction
        match instruction.opcode:
            case "constant" if _INTEGER.fullmatch(instruction.literal):
                return _Value(None, int(instruction.literal))
            case "get-tuple-element" if self.operand(site, 0).instruction.opcode == "parameter":
                return _Value(int(instruction.attributes["index"]), 0)
            case "add":
                left, right = (self.value(self.operand(site, number)) for number in (0, 1))
                if None in (left.slot, right.slot):
                    slot = right.slot if left.slot is None else left.slot
                    return _Value(slot, left.offset + right.offset)
        raise LookupError("no counter")

    def element(self, state: _Site, slot: int) -> _Value:
        if state.instruction.opcode != "tuple":
            raise LookupError("no tuple")
        return self.value(self.operand(state, slot))


def _followed(graph: Graph, site: _Site) -> int | None:
    tracer, attributes = _Tracer(graph), site.instruction.attributes
    test, after = (tracer.root(attributes[key].lstrip("%")) for key in ("condition", "body"))
    compare, before = test.instruction, tracer.operand(site, 0)
    if (compare.opcode, compare.attributes.get("direction")) != ("compare", "LT"):
        return None

    def course(side: _Value) -> tuple[int, int]:
        """Its first value, and what each trip adds."""
        if side.slot is None:
            return side.offset, 0
        first, then = tracer.element(before, side.slot), tracer.element(after, side.slot)
        if (first.slot, then.slot) != (None, side.slot):
            raise LookupError("no counter")
        return first.offset + side.offset, then.offset

    (start, step), (end, drift) = (course(tracer.value(tracer.operand(test, k))) for k in (0, 1))
    kind = compare.operands[0].element_type
    if kind[0] not in "su" or step <= 0 or drift:
        return None
    may_wrap = max(abs(start), abs(end) + step) >= 2 ** (BITS[kind] - 1)
    return None if may_wrap else len(range(start, end, step))


class TripCounts:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    @functools.cached_property
    def _only_calls(self) -> dict[str, _Site | None]:
        """For each computation, the `call` that alone runs it. On a CPU a small loop gets one."""
        found: dict[str, _Site | None] = {}
        for name, computation in self._graph.computations.items():
            for each in computation.instructions.values():
                for callee in each.callees:
                    is_only = each.opcode == "call" and callee not in found
                    found[callee] = _Site(name, each) if is_only else None
        return found

    def of(self, computation: str, loop: Instruction) -> int | None:
        if noted := _NOTED.search(loop.attributes.get("backend_config", "")):
            return int(noted[1] or 0)  # JSON leaves a zero out
        site = _Site(computation, loop, self._only_calls.get(computation))
        try:
            return _followed(self._graph, site)
        except (LookupError, ValueError, OverflowError):
            return None
