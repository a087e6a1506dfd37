"""The modules that a trace carries, and the instruction that each of its events stands for."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from tensorsmith.core.text import abridged
from tensorsmith.hlo.costs import Cost, Costs
from tensorsmith.hlo.graph import Graph, Instruction, Place
from tensorsmith.hlo.opcodes import CONTROL_FLOW
from tensorsmith.hlo.proto import read_proto
from tensorsmith.profiles.reading.spans import Label, Trace
from tensorsmith.schemas import DecodeError

_DEEPEST_LOOP = 32


class Joined(NamedTuple):
    """An instruction as a trace has run it."""

    instruction: Instruction
    computation: str
    # The loops, conditionals and calls that it is in, and last itself if others ran inside it.
    path: tuple[str, ...]
    is_in_loop: bool
    # Of one call, without what the ops inside it account for.
    cost: Cost
    op_name: str
    place: Place
    # That of the first op with one that its result goes to.
    nearby: Place


class Program:
    def __init__(self, number: int, graph: Graph) -> None:
        self.number, self.name = number, graph.name
        self._graph, self._costs = graph, Costs(graph)
        self._named = {
            each.name: each
            for computation in graph.computations.values()
            for each in computation.instructions.values()
        }
        # The kernel of `fusion.1` is `fusion_1`.
        self._kernels = {
            re.sub(r"\W", "_", name): name
            for name, each in self._named.items()
            if each.opcode == "fusion"
        }

    def instruction_name(self, label: Label) -> str | None:
        name = label.hlo_op or label.name.removeprefix("%").partition(" = ")[0]
        found = self._named.get(name)
        is_whole = found is None or found.opcode in CONTROL_FLOW
        if label.hlo_op and label.name != label.hlo_op and is_whole:
            # A GPU replays many kernels at once, and then all have the `hlo_op` of the whole.
            return self._kernels.get(label.name)
        return found.name if found else None

    def _origin(self, instruction: Instruction) -> tuple[str, Place]:
        """An instruction's `op_name` and place.

        A fusion without them takes its costliest part's.
        """
        graph, candidates = self._graph, [instruction]
        if instruction.opcode == "fusion" and not graph.place_of(instruction).file:
            for callee in instruction.callees[:1]:  # a damaged module may give it none
                parts, costs = graph.computations[callee].instructions, self._costs.of[callee]
                by_cost = sorted(parts.values(), key=lambda each: costs[each.name].figures())
                candidates += reversed(by_cost)
        best = next((each for each in candidates if graph.place_of(each).file), instruction)
        return instruction.origin.op_name or best.origin.op_name, graph.place_of(best)

    def _nearby(self, computation: str) -> dict[str, Place]:
        """For each instruction, the place of one that uses its result.

        The compiler gives no place to the ops that it rewrites, such as most convolutions.
        """
        found: dict[str, Place] = {}
        for user in reversed(self._graph.computations[computation].instructions.values()):
            place = self._graph.place_of(user)
            if (place := place if place.file else found.get(user.name, place)).file:
                found |= dict.fromkeys(user.inputs, place)
        return found

    def joined(self, timed: Iterable[str]) -> dict[str, Joined]:
        """`timed` names every instruction that has events."""
        names, computations = set(timed), self._graph.computations
        busy: set[str] = set()
        for name, computation in computations.items():
            everything = computation.instructions.values()
            if any(each.name in names or busy.intersection(each.callees) for each in everything):
                busy.add(name)
        paths, looping, found = dict[str, tuple[str, ...]](), set[str](), {}
        for name in filter(busy.__contains__, reversed(computations)):
            nearby = self._nearby(name)
            for each in computations[name].instructions.values():
                path, cost = paths.get(name, ()), self._costs.of[name][each.name]
                if has_timed_inside := busy.intersection(each.callees):
                    path = (*path, each.name)[:_DEEPEST_LOOP]
                    paths |= {callee: paths.get(callee, path) for callee in has_timed_inside}
                if name in looping or each.opcode == "while":
                    looping |= has_timed_inside
                # If no branch has events, then the one that ran was empty.
                if has_timed_inside or each.opcode == "conditional":
                    cost = Cost()
                if each.name in names:
                    near = nearby.get(each.name, Place())
                    found[each.name] = Joined(
                        each, name, path, name in looping, cost, *self._origin(each), near
                    )
        return found


class Programs:
    """A module is read when an event first needs it. A trace also has those that never ran."""

    def __init__(self, trace: Trace) -> None:
        self._trace, self._read = trace, dict[int, Program | None]()
        # For events that only name their module. Two of one name cannot be told apart.
        self._numbers: dict[str, int | None] = {}
        for number, (name, _) in trace.modules.items():
            self._numbers[name] = None if name in self._numbers else number

    def _program(self, number: int) -> Program | None:
        name, proto = self._trace.modules[number]
        try:
            return Program(number, read_proto(proto))
        except DecodeError as error:
            raise DecodeError(f"the module {abridged(name)} is damaged: {error}") from None
        except ValueError as error:  # as from a later XLA, whose times are still worth showing
            self._trace.notes.append(f"The module {abridged(name)} cannot be read: {error}.")
            return None

    def of(self, label: Label) -> Program | None:
        number = self._numbers.get(label.module) if label.program is None else label.program
        if number is None or number not in self._trace.modules:
            return None
        if number not in self._read:
            self._read[number] = self._program(number)
        return self._read[number]
