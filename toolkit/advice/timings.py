"""What the verdict and the table need of a record, which may be a user's own."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from tensorsmith.advice.measurement import (
    CONVERSION,
    ON_THE_LEFT,
    ON_THE_RIGHT,
    PerformanceMeasurement,
)


class Timing(NamedTuple):
    """`samples` are positive and finite, and there are none if the record has no such time."""

    job: str
    format: str
    role: str
    seconds: float
    scipy_seconds: float | None
    samples: list[float]
    record: PerformanceMeasurement

    @property
    def is_conversion(self) -> bool:
        return self.role == CONVERSION

    @property
    def scipy_has_format(self) -> bool:
        """Whether SciPy was timed in this format. Otherwise it was timed in CSR."""
        return "scipy_format" not in self.record.labels


# For each product that was timed in several formats, the latest timing of each.
Contests = dict[str, dict[str, Timing]]


def timing_of(record: PerformanceMeasurement) -> Timing:
    metrics, labels = record.metrics, record.labels
    seconds = metrics.get("median_time_ms", 1e3 * record.duration) / 1e3
    samples = [each for each in record.samples or [seconds] if 0 < each < math.inf]
    scipy_ms = metrics.get("scipy_time_ms")
    job, name = labels.get("job", record.operation), labels.get("format", "")
    return Timing(
        job, name, labels.get("role", ""), seconds, scipy_ms and scipy_ms / 1e3, samples, record
    )


def contests_in(timings: Sequence[Timing]) -> Contests:
    """A format that is another in all but name, as BSR is with blocks of 1 x 1, takes no part."""
    by_job: Contests = defaultdict(dict)
    for each in timings:
        is_rival = each.role in (ON_THE_LEFT, ON_THE_RIGHT)
        if is_rival and each.samples and each.seconds > 0 and "same_as" not in each.record.labels:
            by_job[each.job][each.format] = each
    return {job: rivals for job, rivals in by_job.items() if len(rivals) > 1}
