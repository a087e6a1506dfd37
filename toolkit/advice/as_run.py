"""A `SparseProfiler`'s measurements as a recorded run."""

import statistics
from collections.abc import Sequence

from tensorsmith.advice.measurement import Machine, PerformanceMeasurement
from tensorsmith.core.callers import NO_LINE
from tensorsmith.layout.layout import Layout
from tensorsmith.profiles.model import Host, finite
from tensorsmith.profiles.recording.operands import Kind, Operand
from tensorsmith.profiles.recording.totals import CallTotals, Figures
from tensorsmith.profiles.run import Run

_THREAD = 0, "medians, laid end to end"


def as_run(machine: Machine, measurements: Sequence[PerformanceMeasurement]) -> Run:
    """Each matrix is a computation, and each timed record an instruction of one median call."""
    totals, clock = CallTotals(), 0
    for record in measurements:
        seconds = statistics.median(record.samples) if record.samples else record.duration
        if not finite(seconds):
            continue
        labels, metrics = record.labels, record.metrics
        job = " ".join(filter(None, (labels.get("job"), labels.get("format"))))
        costs = metrics.get("flops"), metrics.get("bytes")
        flops, nbytes = (int(finite(cost)) for cost in costs)
        kind = Kind(record.operation, (), Operand(Layout("opaque"), job.replace("*/", "* /")))
        start, clock = clock, clock + max(1, round(seconds * 1e9))
        path = (labels.get("matrix", "Other records"),)
        number = totals.add_calls(path, kind, NO_LINE, Figures(1, clock - start, flops, nbytes))
        totals.add_span(_THREAD, number, start, clock)
    return Run(
        totals.profile(Host(machine.processor, machine.threads, machine.bandwidth), 0, clock)
    )
