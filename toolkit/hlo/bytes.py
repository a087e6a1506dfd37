"""The bytes that an HLO instruction reads and writes, by the rules of XLA's cost analysis."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from tensorsmith.hlo.graph import Computation, Instruction, numbers_in
from tensorsmith.layout.layout import Layout

_POINTER_BYTES = 8


def size_of(*shapes: Layout) -> int:
    """A tuple counts as its table of pointers. The caller keeps unbounded shapes away."""
    return sum(_POINTER_BYTES * len(shape.elements) or shape.nbytes or 0 for shape in shapes)


def _moves_nothing(transpose: Instruction) -> bool:
    axes, (source,) = numbers_in(transpose.attributes["dimensions"]), transpose.operands
    order = tuple(axes[axis] for axis in transpose.shape.minor_to_major)
    return (order, transpose.shape.tiles) == (source.minor_to_major, source.tiles)


def bytes_of(instruction: Instruction) -> int:
    """The bytes accessed by an instruction that is no fusion and no control flow."""
    opcode, shape, operands = instruction.opcode, instruction.shape, instruction.operands
    match opcode:
        case "slice" | "dynamic-slice" | "gather":
            return size_of(shape, shape, *operands[1:2])
        case "dynamic-update-slice":
            return size_of(operands[1], *operands[1:3])
        case "scatter":
            indices, *updates = operands[len(operands) // 2 :]
            return size_of(indices) + 3 * size_of(*updates)
        case "transpose" if _moves_nothing(instruction):
            return 0
        case "cholesky":  # half is read, and half is written
            return size_of(operands[0])
        case "triangular-solve":
            return size_of(shape, operands[1]) + size_of(operands[0]) // 2
        case "outfeed":
            return size_of(*operands[0].leaves)
    return size_of(*shape.leaves, *operands)


class Traffic(NamedTuple):
    """What a computation moves when it is fused. Values inside it stay in registers."""

    # By the numbers of its parameters.
    reads: dict[int, int]
    # Its results, and its constants that are no scalars.
    rest: int
    # The parameter that its root takes first, or is, if there is one.
    passed_on: int | None


class _Uses(NamedTuple):
    # The bytes that slices take of a value, and its other users.
    sliced: int
    others: list[Instruction]


def _uses(name: str, users: Iterable[Instruction]) -> _Uses:
    sliced, others = 0, []
    for user in users:
        if user.opcode in ("slice", "dynamic-slice") and user.inputs[0] == name:
            sliced += size_of(user.shape)
        elif user.opcode != "dynamic-update-slice" or user.inputs[0] != name:  # that is in place
            others.append(user)
    return _Uses(sliced, others)


class _Fused:
    def __init__(self, computation: Computation, inner: Mapping[str, Traffic]) -> None:
        self._instructions, self._inner = computation.instructions, inner
        self._users = defaultdict[str, list[Instruction]](list)
        # For each value that nested fusions take, what they read of it.
        self._nested_reads = defaultdict[str, int](int)
        for user in self._instructions.values():
            for name in dict.fromkeys(user.inputs):
                self._users[name].append(user)
        for each in self._instructions.values():
            if each.opcode == "fusion" and self._users[each.name]:
                self._add_nested(each)

    def _add_nested(self, fusion: Instruction) -> None:
        """A slice of a nested fusion's result is a slice of the operand that it passes on."""
        traffic, uses = self._inner[fusion.callees[0]], _uses(fusion.name, self._users[fusion.name])
        for number, name in enumerate(fusion.inputs):
            read = traffic.reads[number]
            if number == traffic.passed_on:
                read = uses.sliced + read * bool(uses.others)
            self._nested_reads[name] += read

    def read_of(self, value: Instruction) -> int:
        total, waiting = 0, [value]
        for each in waiting:
            users = self._users[each.name]
            if each.shape.elements:
                waiting += [user for user in users if user.opcode == "get-tuple-element"]
                continue
            sliced, others = _uses(each.name, users)
            opcodes = [user.opcode for user in others if user.opcode != "fusion"]
            # These read it in an order of their own. All the rest share one read.
            apart = sum(opcode in ("broadcast", "reshape") for opcode in opcodes)
            total += sliced + (apart + (apart < len(opcodes))) * size_of(each.shape)
            total += self._nested_reads[each.name]
        return total

    def written_by(self, root: Instruction) -> int:
        results: Sequence[Instruction] = [root]
        if root.opcode == "tuple":
            results = [self._instructions[name] for name in root.inputs]
        return sum(
            size_of(each.operands[1])
            if each.opcode == "dynamic-update-slice"
            else size_of(*each.shape.leaves)
            for each in results
        )


def traffic_of(computation: Computation, inner: Mapping[str, Traffic]) -> Traffic:
    """`inner` has the traffic of each fusion that is nested in this one."""
    fused, everything = _Fused(computation, inner), computation.instructions.values()
    root = computation.instructions[computation.root]
    numbers = {each.name: int(each.literal) for each in everything if each.opcode == "parameter"}
    tables = [each.shape for each in everything if each.opcode == "constant"]
    return Traffic(
        {number: fused.read_of(computation.instructions[name]) for name, number in numbers.items()},
        fused.written_by(root) + size_of(*(shape for shape in tables if (shape.size or 0) > 1)),
        numbers.get([*root.inputs, root.name][0]),
    )
