"""A `SparseProfiler`'s measurements in the recorder's messages."""

import statistics
from collections.abc import Sequence

from tensorsmith.layout.layout import Layout
from tensorsmith.profiling.measurement import Machine, PerformanceMeasurement
from tensorsmith.profiling.trace.ledger import Ledger
from tensorsmith.profiling.trace.operands import Operand, Work
from tensorsmith.profiling.trace.ops import finite
from tensorsmith.profiling.trace.run import Run
from tensorsmith.schemas.generated import Recording

_THREAD = 0, "medians, laid end to end"


def as_run(machine: Machine, measurements: Sequence[PerformanceMeasurement]) -> Run:
    """Each matrix is a computation, and each timed record an instruction of one median call."""
    ledger, clock = Ledger(), 0
    for record in measurements:
        seconds = statistics.median(record.samples) if record.samples else record.duration
        if not finite(seconds):
            continue
        labels, metrics = record.labels, record.metrics
        job = " ".join(filter(None, (labels.get("job"), labels.get("format"))))
        costs = metrics.get("flops"), metrics.get("bytes")
        flops, nbytes = (int(finite(cost)) for cost in costs)
        work = Work((), Operand(Layout("opaque"), job.replace("*/", "* /")), flops, nbytes)
        start, clock = clock, clock + max(1, round(seconds * 1e9))
        path = (labels.get("matrix", "Other records"),)
        ledger.add_call(path, _THREAD, record.operation, work, (start, clock, 0))
    limits = Recording(machine.processor, machine.threads, machine.bandwidth)
    return Run(ledger.saved(limits, clock))
