"""Reading the events of a Chrome trace."""

import math
import re
import reprlib
from collections import defaultdict
from typing import Any, NamedTuple

from tensorsmith.profiles.model import encodable
from tensorsmith.profiles.reading.spans import STATS, Line, Trace

# The phases that open and close a span: on one thread, and across threads in two versions.
_BEGINS, _ENDS, _ACROSS = "BbS", "EeF", "beSF"
_SPANS = frozenset("X" + _BEGINS + _ENDS)
# PyTorch's categories: of work, and of spans that only wait or that wrap others.
_WORK = frozenset({"cpu_op", "kernel", "gpu_memcpy", "gpu_memset", "cuda_runtime", "cuda_driver"})
_NO_WORK = frozenset(
    {"trace", "cuda_sync", "user_annotation", "gpu_user_annotation", "python_function", "overhead"}
)
_WAITING_OR_WRAPPING = re.compile(
    r"(cuda|cu|hip)(Device|Stream|Event|Ctx)Synchronize|ProfilerStep#\d+"
)

Args = tuple[tuple[str, Any], ...]


class Event(NamedTuple):
    phase: str
    # The process and the thread, or for a span across threads its id.
    process: str
    thread: str
    name: str
    args: Args
    ts: Any
    dur: Any


class Compactor:
    """A hook for `json.loads`, under which each event shrinks as soon as it has been parsed."""

    def __init__(self) -> None:
        self._shared: dict[object, tuple[str, str, str, str, Args]] = {}

    def __call__(self, fields: dict[str, Any]) -> Any:
        phase = fields.get("ph")
        if not isinstance(phase, str) or len(phase) != 1:
            return fields
        args, thread = fields.get("args"), fields.get("tid")
        args = args if isinstance(args, dict) else {}
        kept = tuple(
            (key, str(args[key])) for key in args if key in STATS and args[key] is not None
        )
        if (category := str(fields.get("cat")).lower()) in _WORK or category in _NO_WORK:
            kept += (("cat", category),)
        if phase == "M":
            kept = (("name", str(args.get("name", ""))),)
        elif phase in _ACROSS:
            thread = [fields.get(key) for key in ("cat", "scope", "id", "id2", "name")]
        head = phase, str(fields.get("pid")), str(thread), str(fields.get("name", "")), kept
        return Event(*self._shared.setdefault(head, head), fields.get("ts"), fields.get("dur", 0))


def _microseconds(value: Any, key: str, number: int) -> float:
    """A time from an event, which some tools write as a string."""
    try:
        time = value if type(value) is int else float(value)
    except (TypeError, ValueError):
        time = math.nan
    if not abs(time) < 1e20:
        raise ValueError(f"event {number:,} has {key} {reprlib.repr(value)}, expected microseconds")
    return time


class _Reader:
    def __init__(self) -> None:
        self.trace = Trace()
        self._lines = defaultdict[tuple[str, str], Line](Line)
        self._labels: dict[tuple[str, Args], int] = {}
        # For each line, its begin and end events with their times.
        self._edges = defaultdict[tuple[str, str], list[tuple[float, Event]]](list)
        self._names: dict[tuple[str, ...], str] = {}
        # Times since 1970 would lose their nanoseconds in a float, so they count from the first.
        self._origin: float | None = None
        self._last = 0.0

    def _span(self, event: Event, args: Args, start: float, length: float) -> None:
        key = event.name, args
        if (label := self._labels.get(key)) is None:
            label = self._labels[key] = self.trace.new_label(event.name or "(no name)", dict(args))
        if event.phase in _ACROSS:  # it is on no thread, so no other span is inside it
            self._lines[event.process, ""].sums.append((label, 1e3 * length, 1))
        else:
            self._lines[event.process, event.thread].add(label, 1e3 * start, 1e3 * length)

    def add(self, event: Event, number: int) -> None:
        if event.phase == "M" and event.name in ("process_name", "thread_name"):
            owner = (event.process, event.thread)[: 1 + (event.name == "thread_name")]
            self._names[owner] = encodable(event.args[0][1])
        elif event.phase in _SPANS:
            time = _microseconds(event.ts, "ts", number)
            self._origin = time if self._origin is None else self._origin
            start, length = time - self._origin, 0.0
            if event.phase == "X":
                length = max(0, _microseconds(event.dur, "dur", number))
                self._span(event, event.args, start, length)
            else:
                self._edges[event.process, event.thread].append((start, event))
            self._last = max(self._last, start + length)

    def _pair_edges(self) -> None:
        unended = unbegun = 0
        for edges in self._edges.values():
            waiting = []
            for time, event in sorted(edges, key=lambda edge: edge[0]):
                if event.phase in _BEGINS:
                    waiting.append((time, event))
                elif waiting:
                    start, begin = waiting.pop()
                    self._span(begin, begin.args + event.args, start, time - start)
                else:
                    unbegun += 1
            for start, begin in waiting:
                self._span(begin, begin.args, start, self._last - start)
            unended += len(waiting)
        if unended:
            self.trace.notes.append(f"Spans that never end last to the trace's end: {unended:,}.")
        if unbegun:
            self.trace.notes.append(f"End events without a beginning are left out: {unbegun:,}.")

    def finish(self) -> Trace:
        self._pair_edges()
        for owner, line in self._lines.items():
            line.plane, line.name = self._names.get(owner[:1], ""), self._names.get(owner, "")
            self.trace.lines.append(line)
        return self.trace


def _is_no_op(name: str, args: Args) -> bool:
    return dict(args).get("cat") in _NO_WORK or bool(_WAITING_OR_WRAPPING.fullmatch(name))


def read_chrome_trace(events: Any) -> Trace:
    """`events` are as `Compactor` left them."""
    if not isinstance(events, list) or not all(isinstance(each, Event | dict) for each in events):
        raise ValueError("'traceEvents' is not a list of objects")
    reader, others, no_ops = _Reader(), 0, 0
    spans = {event[:5] for event in events if isinstance(event, Event) and event.phase == "X"}
    left_out = {head for head in spans if _is_no_op(*head[3:])}
    if left_out == spans:  # then they are all that there is to see
        left_out = set()
    for number, event in enumerate(events, 1):
        if not isinstance(event, Event):
            others += bool(event)  # JAX ends the list with an empty object
        elif left_out and event[:5] in left_out:
            no_ops += 1
        else:
            reader.add(event, number)
    if others and others == len(events):
        raise ValueError("the list is no trace: its objects have no phase 'ph'")
    if others:
        reader.trace.notes.append(f"Events without a phase are left out: {others:,}.")
    if no_ops:
        reader.trace.notes.append(f"Spans that only wait or wrap others are left out: {no_ops:,}.")
    return reader.finish()
