"""The records that a profile consists of."""

from dataclasses import KW_ONLY, dataclass, field

# The labels and the operation that the verdict looks for.
VECTOR_JOB, TUNED, ANALYSIS = "A @ x", "tuned", "sparsity_analysis"
# A record's `role` in a comparison: a conversion, or a product with the matrix on that side.
CONVERSION, ON_THE_LEFT, ON_THE_RIGHT = "conversion", "matrix @ dense", "dense @ matrix"


@dataclass
class PerformanceMeasurement:
    """One operation's timings.

    `duration` is the mean of `samples`, in seconds a call. The memory fields are bytes, and all 0
    where memory was not collected. `labels` say what ran: the `matrix`, the `job` and the `format`.

    >>> record = PerformanceMeasurement("mine", memory_before=100, memory_after=80)
    >>> record.memory_delta()
    -20
    """

    operation: str
    _: KW_ONLY
    duration: float = 0.0
    samples: list[float] = field(default_factory=list)
    memory_before: int = 0
    memory_after: int = 0
    peak_memory: int = 0
    metrics: dict[str, float] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)

    def add_metric(self, key: str, value: float) -> None:
        """Insert or overwrite a metric."""
        if not isinstance(key, str):
            raise TypeError(f"the metric's name is {key!r}, expected a str")
        self.metrics[key] = float(value)

    def memory_delta(self) -> int:
        """Bytes still held after the call, mostly its result."""
        return self.memory_after - self.memory_before

    def peak_memory_increase(self) -> int:
        """The most bytes that the call held at once, workspaces included."""
        return max(0, self.peak_memory - self.memory_before)


@dataclass(frozen=True)
class Skipped:
    """A job that was not run, and why."""

    matrix: str
    job: str
    format: str
    reason: str


@dataclass(frozen=True)
class MatrixSummary:
    """`pattern` counts the entries in each cell of a coarse grid over the matrix."""

    name: str
    rows: int
    columns: int
    entries: int
    dtype: str
    pattern: list[list[int]]


@dataclass(frozen=True)
class Machine:
    """`bandwidth` is the bytes a second that `threads` threads read from main memory."""

    processor: str
    threads: int
    bandwidth: float
    versions: dict[str, str]
