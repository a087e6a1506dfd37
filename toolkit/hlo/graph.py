"""An HLO module as plain data, whether it was read from text or from a message."""

import graphlib
import re
from typing import NamedTuple

from tensorsmith.core.text import abridged
from tensorsmith.layout.layout import Layout

# The shape of an operand that a pasted instruction only names.
UNSTATED = Layout("opaque")
_INSTALLED = re.compile(r"[/\\](?:site|dist)-packages[/\\]")


class Place(NamedTuple):
    """A line of the program that built the module. Line 0 is unknown."""

    file: str = ""
    line: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.file and self.line > 0 else self.file


class Origin(NamedTuple):
    """Old modules give the place itself, and new ones the number of a stack frame."""

    op_name: str = ""
    place: Place = Place()
    frame: int = 0


class Instruction(NamedTuple):
    name: str
    shape: Layout
    opcode: str
    # The names of the operands, and their shapes.
    inputs: list[str]
    operands: list[Layout]
    # A parameter's number, or the start of a constant's value.
    literal: str
    # As XLA prints them.
    attributes: dict[str, str]
    callees: list[str]
    origin: Origin
    text: str


class Computation(NamedTuple):
    """Each instruction comes after its operands."""

    instructions: dict[str, Instruction]
    root: str


class Graph(NamedTuple):
    name: str
    entry: str
    # Callees come first.
    computations: dict[str, Computation]
    # By the numbers of stack frames.
    places: dict[int, Place]
    # Pasted instructions, whose operands and callees may be missing.
    is_excerpt: bool = False

    def place_of(self, instruction: Instruction) -> Place:
        origin = instruction.origin
        return origin.place if origin.place.file else self.places.get(origin.frame, Place())


def places_of_frames(frames: dict[int, tuple[Place, int]]) -> dict[int, Place]:
    """`frames` has each one's place and its caller's number, which is lower than its own.

    A line in an installed library, such as Flax, gives way to the user's line that called it.
    """
    places: dict[int, Place] = {}
    for number, (place, caller) in sorted(frames.items()):
        outer = places.get(caller, Place())
        is_library = _INSTALLED.search(place.file)
        yields = is_library and outer.file and not _INSTALLED.search(outer.file)
        places[number] = outer if yields else place
    return places


def callees_first(computations: dict[str, Computation]) -> dict[str, Computation]:
    calls = {
        name: [callee for each in computation.instructions.values() for callee in each.callees]
        for name, computation in computations.items()
    }
    ranks = {name: rank for rank, name in enumerate(calls)}
    for name, called in calls.items():
        if missing := [callee for callee in called if callee not in calls]:
            raise ValueError(f"{abridged(name)} calls {abridged(missing[0])}, which is not defined")
    if all(ranks[callee] < ranks[name] for name, called in calls.items() for callee in called):
        return computations
    try:
        order = graphlib.TopologicalSorter(calls).static_order()
        return {name: computations[name] for name in order}
    except graphlib.CycleError as error:
        raise ValueError(f"computation {abridged(error.args[1][0])} calls itself") from None


def reached_from(entry: str, computations: dict[str, Computation]) -> dict[str, Computation]:
    """The computations that the entry may call, from a dict in which callees come first."""
    reached = {entry}
    for name in filter(reached.__contains__, reversed(computations)):
        for each in computations[name].instructions.values():
            reached.update(each.callees)
    return {name: each for name, each in computations.items() if name in reached}


def numbers_in(text: str) -> list[int]:
    return [int(digits) for digits in re.findall(r"-?[0-9]{1,19}", text)]
