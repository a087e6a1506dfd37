"""Any program's trace, as columns of numbers: a million events must not be a million objects."""

from array import array
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tensorsmith.profiles.model import encodable, finite

# The stats, or in a Chrome trace the args, that say something of an op.
STATS = frozenset(
    {"hlo_op", "hlo_module", "hlo_category", "program_id", "tf_op", "source"}
    | {"shapes", "long_name", "shape_with_layout"}
    | {"flops", "model_flops", "bytes_accessed", "pool_nanoseconds"}
)


class Label(NamedTuple):
    """What like events share. Costs are those of one event, and 0 is unknown."""

    name: str
    hlo_op: str
    module: str
    program: int | None
    category: str
    op_name: str
    source: str
    description: str
    shape: str
    flops: float
    nbytes: float
    # Only the timelines that we write state it.
    pool_nanoseconds: float


def _cost(value: Any) -> float:
    """A cost from an event, or 0. XLA's Chrome traces have numbers as strings."""
    try:
        return finite(float(value or 0))
    except (TypeError, ValueError, OverflowError):
        return 0


def program_id(value: object) -> int | None:
    """XLA writes the same 64 bits as signed in one place and unsigned in another."""
    text = str(value)
    return int(text) % 2**64 if len(text) < 22 and text.removeprefix("-").isdecimal() else None


def label_of(name: str, stats: Mapping[str, Any]) -> Label:
    def text(*keys: str) -> str:
        return encodable(str(next(filter(None, map(stats.get, keys)), "")))

    return Label(
        encodable(name),
        # On a GPU an op in a loop is `while.1::fusion.2`.
        text("hlo_op").rpartition("::")[2],
        text("hlo_module"),
        program_id(stats.get("program_id")),
        text("hlo_category", "cat"),
        text("tf_op"),
        text("source"),
        text("shapes", "long_name"),
        text("shape_with_layout"),
        _cost(stats.get("flops") or stats.get("model_flops")),
        _cost(stats.get("bytes_accessed")),
        _cost(stats.get("pool_nanoseconds")),
    )


@dataclass(eq=False)
class Line:
    """One thread or stream. Times are nanoseconds, and labels are places in the trace's list."""

    plane: str = ""
    name: str = ""
    labels: "array[int]" = field(default_factory=lambda: array("q"))
    starts: "array[float]" = field(default_factory=lambda: array("d"))
    lengths: "array[float]" = field(default_factory=lambda: array("d"))
    # For each event, a number for its program's run on its device, or 0. It may be empty.
    runs: "array[int]" = field(default_factory=lambda: array("q"))
    # Events that stand for several: a label, their length together, and their number.
    sums: list[tuple[int, float, int]] = field(default_factory=list)
    # By the place of an op's event, the number that the marker of its completion has.
    links: dict[int, int] = field(default_factory=dict)

    def add(self, label: int, start: float, length: float) -> None:
        self.labels.append(label)
        self.starts.append(start)
        self.lengths.append(length)


@dataclass
class Trace:
    labels: list[Label] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    # By their numbers, the line and the time of the markers of completion.
    markers: dict[int, tuple[Line, float]] = field(default_factory=dict)
    # By their program ids, each module's name and its HloProto.
    modules: dict[int, tuple[str, bytes]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # Of the device: bytes and flops a second. 0 is unknown.
    bandwidth: float = 0
    peak_flops: float = 0

    def new_label(self, name: str, stats: Mapping[str, Any]) -> int:
        self.labels.append(label_of(name, stats))
        return len(self.labels) - 1
