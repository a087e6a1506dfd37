"""How the profiler times a call."""

import math
import numbers
from dataclasses import dataclass
from typing import Self

from tensorsmith.core.checks import whole_number


def _seconds(value: object, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} is {value!r}, expected a number of seconds")
    return float(value)


def checked_budget(value: object, name: str) -> float:
    """A budget in seconds. It must be finite, since formats that tie are never told apart."""
    if not 0 <= (seconds := _seconds(value, name)) < math.inf:
        raise ValueError(f"{name} is {value}, expected a finite number of seconds, 0 or more")
    return seconds


@dataclass(frozen=True, kw_only=True)
class BenchmarkConfig:
    """Settings of a `SparseProfiler`. Change one with `dataclasses.replace`.

    warmup_iterations: untimed calls first. One is always made, so compiling is never timed.
    measured_iterations: samples taken. A call under a millisecond is repeated within a sample.
    collect_memory: trace one more call for its memory; otherwise the memory fields stay 0.
    gc_between_iterations: run the garbage collector, untimed, before each sample.
    max_iteration_time: seconds. A measured call that takes longer is a ValueError.

    >>> BenchmarkConfig.fast().measured_iterations
    3
    """

    warmup_iterations: int = 3
    measured_iterations: int = 10
    collect_memory: bool = True
    gc_between_iterations: bool = False
    max_iteration_time: float = 30.0

    def __post_init__(self) -> None:
        whole_number(self.warmup_iterations, "warmup_iterations", 0)
        whole_number(self.measured_iterations, "measured_iterations", 1)
        for name in ("collect_memory", "gc_between_iterations"):
            if not isinstance(value := getattr(self, name), bool):
                raise TypeError(f"{name} is {value!r}, expected True or False")
        if not (limit := _seconds(self.max_iteration_time, "max_iteration_time")) > 0:
            raise ValueError(f"max_iteration_time is {limit:g}, expected more than 0 seconds")

    @classmethod
    def default(cls) -> Self:
        """3 warm-up calls and 10 samples, with memory."""
        return cls()

    @classmethod
    def fast(cls) -> Self:
        """1 warm-up call and 3 samples, without memory."""
        return cls(
            warmup_iterations=1, measured_iterations=3, collect_memory=False, max_iteration_time=5.0
        )

    @classmethod
    def thorough(cls) -> Self:
        """5 warm-up calls and 20 samples, with memory and garbage collection."""
        return cls(
            warmup_iterations=5,
            measured_iterations=20,
            gc_between_iterations=True,
            max_iteration_time=60.0,
        )

    @classmethod
    def memory_focused(cls) -> Self:
        """1 warm-up call and 5 samples, with memory and garbage collection."""
        return cls(
            warmup_iterations=1,
            measured_iterations=5,
            gc_between_iterations=True,
            max_iteration_time=10.0,
        )
