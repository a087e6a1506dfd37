"""Which events of a trace are ops, and how long each kind took."""

import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tensorsmith.core.checks import Array
from tensorsmith.profiles.reading.spans import Line, Trace

_OP_LINE = "XLA Ops"


@dataclass
class Times:
    """An op's calls and nanoseconds. `own` leaves out the ops inside it."""

    calls: int = 0
    own: float = 0
    in_pool: float = 0


class OpLine(NamedTuple):
    line: Line
    # For each label of the line, whether its events are ops.
    labels: frozenset[int]
    # The places of those events, with an outer one before those inside it.
    places: Array


def _is_stream(line: Line) -> bool:
    return "/device:GPU" in line.plane and line.name.startswith("Stream")


def _marked(trace: Trace) -> Iterator[tuple[Line, set[int]]]:
    """The lines with ops, and those ops' labels. A device's lines can tell of one op twice."""
    used = {line: {*line.labels, *(label for label, _, _ in line.sums)} for line in trace.lines}
    named = {line: {k for k in used[line] if trace.labels[k].hlo_op} for line in trace.lines}
    with_kernels = {line.plane for line in trace.lines if _is_stream(line) and named[line]}
    with_op_line = {line.plane for line in trace.lines if line.name == _OP_LINE and used[line]}
    on_device = [line for line in trace.lines if "/device:" in line.plane]
    offloaded = {trace.labels[k].module for line in on_device for k in named[line]}
    for line in trace.lines:
        if line.plane in with_op_line and line.plane not in with_kernels:
            yield line, used[line] if line.name == _OP_LINE else set()
        elif _is_stream(line):
            yield line, used[line]
        elif "/device:" not in line.plane:  # where a device's op shows too, as it is launched
            yield line, {k for k in named[line] if trace.labels[k].module not in offloaded}
        elif line.plane not in with_kernels:
            yield line, named[line]


def op_lines(trace: Trace) -> list[OpLine]:
    """The events that are marked as ops, or all if none is."""
    chosen = [(line, labels) for line, labels in _marked(trace) if labels] or [
        (line, {*line.labels, *(label for label, _, _ in line.sums)}) for line in trace.lines
    ]
    found = []
    for line, labels in chosen:
        places = np.flatnonzero(np.isin(line.labels, list(labels)))
        starts, lengths = np.asarray(line.starts)[places], np.asarray(line.lengths)[places]
        found.append(OpLine(line, frozenset(labels), places[np.lexsort((-lengths, starts))]))
    return found


def _add_own_times(ops: OpLine, times: dict[int, Times]) -> None:
    line, around = ops.line, list[tuple[float, Times]]()
    for place in ops.places.tolist():
        start, length = line.starts[place], line.lengths[place]
        total = times[line.labels[place]]
        total.calls += 1
        total.own += length
        # By its middle, since rounded times can make neighbours overlap.
        while around and around[-1][0] <= start + length / 2:
            around.pop()
        if around:
            around[-1][1].own -= min(length, around[-1][0] - start)
        around.append((start + length, total))
    for label, length, count in line.sums:
        if label in ops.labels:
            times[label].calls += count
            times[label].own += length


def _add_pool_times(trace: Trace, lines: list[OpLine], times: dict[int, Times]) -> None:
    """Add the time for which an op's work went on in the thread pool.

    On a CPU, an op's event ends once the op has handed its work to the pool.

    The thread that finishes the work first runs the ops that waited for it, and only then writes
    the marker. So the work is known to last until that thread's next op, or else the marker.
    """
    starts = {ops.line: np.asarray(ops.line.starts)[ops.places].tolist() for ops in lines}
    for line, _, _ in lines:
        for place, link in line.links.items():
            end = line.starts[place] + line.lengths[place]
            finisher, done = trace.markers.get(link, (line, end))
            if done > end:
                later = starts.get(finisher, [])
                following = bisect.bisect_left(later, end)
                done = min([done, *later[following : following + 1]])
                times[line.labels[place]].in_pool += done - end


def times_by_label(trace: Trace, lines: list[OpLine]) -> dict[int, Times]:
    times = defaultdict[int, Times](Times)
    for ops in lines:
        _add_own_times(ops, times)
    if trace.markers:
        _add_pool_times(trace, lines, times)
    return times


def runs_by_label(labels: list[int], lines: list[OpLine]) -> Counter[int]:
    """Count the runs, on any device, in which each label occurs. 0 if the trace does not say."""
    pairs = {
        (line.labels[place], line.runs[place])
        for line, _, _ in lines
        if labels and line.runs
        for place in np.flatnonzero(np.isin(line.labels, labels)).tolist()
    }
    return Counter(label for label, run in pairs if run)
