"""What the instructions of an HLO module cost, with the computations that they call."""

from collections.abc import Iterable
from typing import NamedTuple, cast

from tensorsmith.core.text import abridged
from tensorsmith.hlo.bytes import Traffic, bytes_of, size_of, traffic_of
from tensorsmith.hlo.flops import applications, own_flops
from tensorsmith.hlo.graph import UNSTATED, Graph, Instruction
from tensorsmith.hlo.opcodes import ALIASES, TRANSCENDENTAL
from tensorsmith.hlo.trip_counts import TripCounts
from tensorsmith.layout.layout import Layout

_LARGEST = 2**63 - 1


def _fitting(figure: int) -> int | None:
    return figure if 0 <= figure <= _LARGEST else None


class Cost(NamedTuple):
    """None is unknown."""

    flops: int | None = 0
    transcendentals: int | None = 0
    nbytes: int | None = 0
    # It leaves out work that there is no rule for, such as a custom call's. So does XLA.
    is_partial: bool = False

    def times(self, count: int | None) -> "Cost":
        def scaled(figure: int | None) -> int | None:
            if 0 in (figure, count):
                return 0
            return None if figure is None or count is None else _fitting(figure * count)

        return Cost(scaled(self[0]), scaled(self[1]), scaled(self[2]), self.is_partial)

    def figures(self) -> tuple[int, ...]:
        """Flops, transcendentals and bytes as XLA's messages have them, with -1 for unknown."""
        unknown = (None, 0) if self.is_partial else (None,)
        return tuple(-1 if figure in unknown else figure or 0 for figure in self[:3])


_UNKNOWN, _LEFT_OUT = Cost(None, None, None), Cost(is_partial=True)


def combined(costs: Iterable[Cost], *, largest: bool = False) -> Cost:
    """The sum of each figure, or else its largest value."""
    listed = [Cost(), *costs]
    *columns, partial = zip(*listed, strict=True)
    flops, transcendentals, nbytes = (
        None if None in column else _fitting((max if largest else sum)(column))
        for column in columns
    )
    return Cost(flops, transcendentals, nbytes, any(partial))


class Costs:
    """`of[computation][instruction]` is the cost of one run, and `totals` that of a computation.

    A loop whose trip count is unknown makes `assumed_trips`.
    """

    def __init__(self, graph: Graph, assumed_trips: int | None = None) -> None:
        self._graph, self._assumed_trips = graph, assumed_trips
        self.trips = TripCounts(graph)
        self._traffic: dict[str, Traffic] = {}
        self.of: dict[str, dict[str, Cost]] = {}
        self.totals: dict[str, Cost] = {}
        for name, computation in graph.computations.items():
            self.of[name] = costs = {}
            for each in computation.instructions.values():
                try:
                    costs[each.name] = self._cost(name, each).times(1)
                except (LookupError, ValueError):
                    if each.opcode in ("dot", "convolution") and not graph.is_excerpt:
                        raise ValueError(
                            f"the attributes of {abridged(f'{each.opcode} {each.name}')[1:-1]} "
                            "do not fit its operands"
                        ) from None
                    costs[each.name] = _LEFT_OUT
            self.totals[name] = combined(costs.values())

    def _fusion(self, fusion: Instruction) -> Cost:
        (name,) = fusion.callees
        if name not in self._traffic:
            self._traffic[name] = traffic_of(self._graph.computations[name], self._traffic)
        inner, traffic = self.totals[name], self._traffic[name]
        if fusion.attributes.get("kind") == "kCustom":  # a TPU's gather or scatter stands for it
            for each in self._graph.computations[name].instructions.values():
                if each.opcode in ("gather", "scatter"):
                    return self.of[name][each.name]
        return inner._replace(nbytes=sum(traffic.reads.values()) + traffic.rest)

    def _cost(self, computation: str, instruction: Instruction) -> Cost:
        opcode, shape, operands = instruction.opcode, instruction.shape, instruction.operands
        if opcode == "tuple":
            return Cost(nbytes=size_of(shape))
        if opcode == "opt-barrier":
            return Cost(nbytes=bytes_of(instruction))
        if opcode in ALIASES or opcode in ("parameter", "constant"):
            return Cost()
        called = (self.totals[name] for name in instruction.callees)
        match opcode:
            case "call" | "async-start":
                return combined(called)
            case "conditional":
                return combined(called, largest=True)
            case "while":
                trips = self.trips.of(computation, instruction)
                return combined(called).times(self._assumed_trips if trips is None else trips)
        if any(each is UNSTATED for each in operands):
            return _LEFT_OUT
        if any(each.nbytes is None for each in (shape, *operands)):
            return _UNKNOWN
        if opcode == "fusion":
            return self._fusion(instruction)
        if opcode in TRANSCENDENTAL or opcode in ("rng", "rng-bit-generator"):
            return Cost(0, shape.size, bytes_of(instruction))
        if (applied := applications(instruction)) is not None:
            inner = combined(self.totals[name].times(count) for name, count in applied)
            return inner._replace(nbytes=bytes_of(instruction))
        if (flops := own_flops(instruction)) is not None:
            if opcode == "custom-call":  # a library's scratch memory comes after its result
                return Cost(flops, 0, size_of(shape.leaves[0], *operands))
            return Cost(flops, 0, bytes_of(instruction))
        if opcode.endswith("-start") and len(shape.elements) > 1:
            # XLA's short form of an async-start. Its shape holds the operands, then the result.
            result = cast(Layout, shape.elements[1])
            wrapped = instruction._replace(opcode=opcode.removesuffix("-start"), shape=result)
            return self._cost(computation, wrapped)
        # Nothing says how much of its operands a custom call reads.
        if opcode == "custom-call" and operands:
            return _LEFT_OUT
        return _LEFT_OUT._replace(nbytes=bytes_of(instruction))
