"""A run: its ops in their scopes, and its timelines. The recorder and each reader fill it."""

import contextlib
import functools
import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tensorsmith.core.events import UNKNOWN
from tensorsmith.core.text import counted
from tensorsmith.hlo.graph import Place
from tensorsmith.layout.layout import Layout
from tensorsmith.profiles.program import Program
from tensorsmith.schemas import LayoutAnalysis

MAX_SPANS = 50_000
_DEEPEST = 64


def finite(value: float | None) -> float:
    """A figure from a file, or 0 where it is absent, unknown or absurd."""
    return value if value is not None and 1e-100 < value < 1e100 else 0


def encodable(text: str) -> str:
    """Text with its surrogates escaped. A file's name can hold those, and UTF-8 cannot."""
    return text.encode(errors="backslashreplace").decode()


def first_layout(operands: Sequence[Layout]) -> LayoutAnalysis | None:
    with contextlib.suppress(IndexError, ValueError):  # the message cannot express every layout
        return operands[0].analysis()
    return None


@dataclass(eq=False, kw_only=True)
class Op:
    """The totals of all calls of one instruction, or of one function on like operands."""

    name: str
    # What it is listed under: its scope, or else its category.
    group: str = ""
    calls: int = 0
    nanoseconds: float = 0
    # The part of that for which XLA's thread pool worked on, after the op's events had ended.
    pool_nanoseconds: float = 0
    # Each may be UNKNOWN.
    flops: float = 0
    transcendentals: float = 0
    nbytes: float = 0
    best_seconds: float = UNKNOWN
    # As shape text. Without them, a trace may still describe the op in some way.
    operands: Sequence[str] = ()
    result: str = ""
    description: str = ""
    # Of the first operand. It also says which axes are the batch and the features.
    layout: LayoutAnalysis | None = None
    # In bytes, of one call's result.
    padding: int | None = None
    place: Place = field(default_factory=Place)
    # For an op without a place, that of an op which takes its result.
    nearby: str = ""
    # These are as XLA gives them.
    category: str = ""
    opcode: str = ""
    op_name: str = ""
    long_text: str = ""
    short_text: str = ""
    program_id: int = 0
    # Of a sum of ops: it leaves out a cost that is unknown.
    is_partial: bool = False

    @property
    def seconds(self) -> float:
        return self.nanoseconds / 1e9

    @property
    def source(self) -> str:
        return str(self.place) or (f"{self.nearby} (nearby)" if self.nearby else "")


def summed(ops: Sequence[Op], name: str = "") -> Op:
    paddings = [op.padding for op in ops if op.padding is not None]
    return Op(
        name=name,
        nanoseconds=sum(op.nanoseconds for op in ops),
        pool_nanoseconds=sum(op.pool_nanoseconds for op in ops),
        flops=sum(max(0, op.flops) for op in ops),
        nbytes=sum(max(0, op.nbytes) for op in ops),
        best_seconds=sum(max(0, op.best_seconds) for op in ops),
        padding=sum(paddings) if paddings else None,
        is_partial=any(op.is_partial or min(op.flops, op.nbytes) < 0 for op in ops),
    )


@dataclass(eq=False)
class Scope:
    """A scope named `a/b` is inside the one named `a`, if there is one."""

    name: str
    ops: list[Op] = field(default_factory=list)
    # The nanoseconds that passed in it, if they were measured.
    passed: float = 0


@dataclass(eq=False)
class Branch:
    """A scope with those inside it, whose times it includes. `name` leaves out its parent's."""

    name: str
    scope: Scope
    children: list["Branch"] = field(default_factory=list)

    @functools.cached_property
    def total(self) -> Op:
        """The sum of all inside it.

        Its time is that sum or the time that passed, if that is more.
        """
        total = summed([*self.scope.ops, *(child.total for child in self.children)], self.name)
        total.nanoseconds = max(total.nanoseconds, self.scope.passed)
        return total

    @property
    def unrecorded(self) -> float:
        """The nanoseconds that are in none of its ops and children."""
        parts = [*self.scope.ops, *(child.total for child in self.children)]
        return max(0, self.scope.passed - sum(part.nanoseconds for part in parts))

    def descendants(self) -> list["Branch"]:
        """Itself, and then every branch under it."""
        found = [self]
        for branch in found:
            found += branch.children
        return found


class Span(NamedTuple):
    """One call or scope on a timeline, in nanoseconds from the start of the run."""

    owner: Op | Scope
    start: int
    length: int


class Timeline(NamedTuple):
    thread: str
    spans: list[Span]


class Host(NamedTuple):
    """The limits are bytes and flops a second, and 0 is unknown."""

    processor: str = ""
    threads: int = 0
    bandwidth: float = 0
    peak_flops: float = 0

    def __str__(self) -> str:
        rate = f"memory read at {self.bandwidth / 1e9:.1f} GB/s"
        peak = f", {self.peak_flops / 1e9:.0f} GFLOP/s in float64" if self.peak_flops else ""
        return f"{self.processor}, {counted(self.threads, 'thread')}, {rate}{peak}"


@dataclass(eq=False, kw_only=True)
class Profile:
    # Inner ones come first, as callees do in XLA.
    scopes: list[Scope] = field(default_factory=list)
    # The name of the scope that is a recording's whole run, or of a trace's slowest program.
    entry: str = ""
    host: Host = field(default_factory=Host)
    # Nanoseconds from the Unix epoch. It is 0 unless the run was recorded as it ran.
    start_ns: int = 0
    timelines: list[Timeline] = field(default_factory=list)
    # Calls that are counted, but came too late for a timeline.
    dropped_spans: int = 0
    # It was read from another program's files, and not recorded by us.
    is_traced: bool = False
    device_type: str = "CPU_ONLY"
    # What the reader of a report should know.
    notes: list[str] = field(default_factory=list)
    # Its times only stand for shares of the whole.
    is_relative: bool = False
    # Where the rest of the time went, if `tensorsmith run` recorded it.
    program: Program | None = None

    @property
    def ops(self) -> list[Op]:
        return [op for scope in self.scopes for op in scope.ops]

    @functools.cached_property
    def root(self) -> Branch:
        branches = {scope.name: Branch(scope.name, scope) for scope in self.scopes}
        # In a trace, the ops of no program have a nameless scope.
        root = branches.pop("" if self.is_traced else self.entry, Branch("", Scope("")))
        root.name = "Total"
        for name, branch in branches.items():
            parent = next(filter(branches.__contains__, _outer_names(name)), None)
            if parent is None:
                root.children.append(branch)
            else:
                branch.name = name[len(parent) + 1 :]
                branches[parent].children.append(branch)
        return root


def _outer_names(name: str) -> Iterable[str]:
    """The nearest first."""
    slashes = itertools.islice(re.finditer("/", name), _DEEPEST)
    return reversed([name[: slash.start()] for slash in slashes])
