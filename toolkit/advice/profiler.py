"""`SparseProfiler`: runs jobs and keeps their records."""

import copy
import dataclasses
import itertools
from collections.abc import Callable, Sequence
from typing import Any

from tensorsmith.advice import jobs
from tensorsmith.advice.config import BenchmarkConfig, checked_budget
from tensorsmith.advice.describe import (
    describe_factoring,
    describe_machine,
    describe_matrix,
    describe_origin,
)
from tensorsmith.advice.measurement import (
    ANALYSIS,
    TUNED,
    Machine,
    MatrixSummary,
    PerformanceMeasurement,
    Skipped,
)
from tensorsmith.advice.report import Records, Report, load_report
from tensorsmith.advice.runner import Comparison, compiling_together
from tensorsmith.core.checks import PathLike, whole_number
from tensorsmith.core.timing import compile_bandwidth_probe
from tensorsmith.sparse.convert import dense_matrix
from tensorsmith.sparse.formats.registry import storage_of
from tensorsmith.sparse.threshold import check_threshold, keep_above

# With a budget, the tuner gets so many tries.
_TUNINGS = 3


def _as_matrix(matrix: Any, name: object) -> Any:
    if name is not None and not isinstance(name, str):
        raise TypeError(f"name is {name!r}, expected a str")
    return dense_matrix(matrix, "the matrix") if storage_of(matrix) is None else matrix


class SparseProfiler:
    """Times tensorsmith's conversions and products beside SciPy's.

    Each `benchmark_*` and `profile_*` call returns its new records and appends them to
    `measurements`; after an error it has stored nothing. `operation_counters` counts the timed
    records of each family. `name` is what the report calls the matrix.

    >>> import numpy as np
    >>> profiler = SparseProfiler(BenchmarkConfig.fast())
    >>> profiler.benchmark_dense_to_sparse(np.eye(50), 0.5)[0].operation
    'dense_to_sparse_threshold_0.5'
    """

    def __init__(self, config: BenchmarkConfig | None = None) -> None:
        if config is not None and not isinstance(config, BenchmarkConfig):
            raise TypeError(f"config is {config!r}, expected a BenchmarkConfig")
        self.config = BenchmarkConfig() if config is None else config
        self.measurements: list[PerformanceMeasurement] = []
        self.operation_counters: dict[str, int] = {}
        self._matrices: dict[str, MatrixSummary] = {}
        self._skipped: list[Skipped] = []
        self._machine: Machine | None = None

    def benchmark_format_conversion(
        self, dense: Any, *, name: str | None = None
    ) -> list[PerformanceMeasurement]:
        """Time the conversion of a dense (or sparse) matrix to every format."""
        matrix, summary = self._describe(dense, name)
        return self._run(list(jobs.conversions(matrix)), summary, may_skip=True)

    def benchmark_sparse_matmul(
        self, lhs: Any, rhs: Any, *, name: str | None = None
    ) -> list[PerformanceMeasurement]:
        """Time `matmul(lhs, rhs)` on the operands as they are."""
        sparse = rhs if storage_of(lhs) is None else lhs
        if storage_of(sparse) is None:
            raise TypeError(
                f"one operand must be sparse, but got {type(lhs).__name__} and {type(rhs).__name__}"
            )
        return self._run([jobs.product(lhs, rhs)], self._describe(sparse, name)[1])

    def benchmark_dense_to_sparse(
        self, dense: Any, sparsity_threshold: float, *, name: str | None = None
    ) -> list[PerformanceMeasurement]:
        """Time `to_sparse(dense, threshold=sparsity_threshold)`."""
        check_threshold(sparsity_threshold)
        matrix, summary = self._describe(dense_matrix(dense, "dense"), name)
        return self._run([jobs.thresholding(matrix, sparsity_threshold)], summary)

    def profile_format_comparison(
        self,
        dense_or_sparse: Any,
        *,
        columns: int = 32,
        name: str | None = None,
        tune: bool = False,
        progress: bool = False,
        budget: float | None = None,
    ) -> list[PerformanceMeasurement]:
        """Time the conversion to every format and the products in each, then count the sparsity.

        The products are with a vector on each side, with `columns` dense columns, and with the
        matrix itself. A format that does not suit, or a product that would not fit in memory, is
        skipped, and the report says why. With `tune`, a tuned operator is timed too.
        For a square matrix, the last record also has what factoring it would take. In a notebook,
        the returned list shows as its report.

        With a `budget`, sampling is adaptive: each sample is the fastest call of a short turn, and
        after `measured_iterations` the formats that may yet win are sampled on until they are told
        apart, for at most so many seconds.
        """
        columns = whole_number(columns, "columns", 1)
        budget = None if budget is None else checked_budget(budget, "budget")
        matrix = _as_matrix(dense_or_sparse, name)

        def planned(summary: MatrixSummary, tunings: int = 1) -> list[jobs.Job]:
            products = jobs.dense_products(matrix, summary, columns, tunings if tune else 0)
            return [*jobs.conversions(matrix), *products, jobs.sparse_square(matrix)]

        def every_call() -> list[Callable[[], object]]:
            """The calls to compile for. Their jobs are spares, since a compiler disturbs tuning."""
            spare = planned(MatrixSummary("", matrix.shape[0], matrix.shape[1], 0, "", []))
            spare.sort(key=lambda job: job.format != TUNED)  # it has the most kernels to find
            return [
                lambda: describe_factoring(matrix, PerformanceMeasurement(ANALYSIS)),
                *(job.run for job in spare),
                lambda: self._describe(matrix, name),
                compile_bandwidth_probe,
            ]

        with compiling_together(every_call, progress):
            _, summary = self._describe(matrix, name)
            labels = {"matrix": summary.name, **describe_origin(matrix, name)}
            analysis = PerformanceMeasurement(ANALYSIS, labels=labels)
            describe_factoring(matrix, analysis)
            every_job = planned(summary, _TUNINGS if budget else 1)
            records = self._run(every_job, summary, may_skip=True, progress=progress, budget=budget)
        cells = summary.rows * summary.columns
        analysis.add_metric("sparsity_ratio", max(0, 1 - summary.entries / cells) if cells else 0)
        self.measurements.append(analysis)
        shown = Records([*records, analysis])
        skipped = [entry for entry in self._skipped if entry.matrix == summary.name]
        shown.report = Report(describe_machine(), [summary], list(shown), skipped)
        return shown

    def measurement_count(self) -> int:
        """Return the number of records."""
        return len(self.measurements)

    def get_measurements_for_operation(self, operation: str) -> list[PerformanceMeasurement]:
        """Return the records whose operation contains this text, in order. Case matters."""
        if not isinstance(operation, str):
            raise TypeError(f"operation is {operation!r}, expected a str")
        return [record for record in self.measurements if operation in record.operation]

    def clear_measurements(self) -> None:
        """Forget every record and counter, and keep the config."""
        for kept in (self.measurements, self.operation_counters, self._matrices, self._skipped):
            kept.clear()

    def report(self) -> Report:
        """Return the records so far as a report, which prints, plots and saves."""
        return Report(
            self._machine or describe_machine(),
            list(self._matrices.values()),
            copy.deepcopy(self.measurements),
            list(self._skipped),
        )

    @staticmethod
    def load_report(path: PathLike) -> Report:
        """Return a report that this or an earlier release saved as `.json`."""
        return load_report(path)

    def _describe(self, matrix: Any, name: str | None) -> tuple[Any, MatrixSummary]:
        matrix = _as_matrix(matrix, name)
        first = summary = describe_matrix(storage_of(matrix) or keep_above(matrix, 0), name)
        # Different matrices never share a name, which is all that ties a record to its matrix.
        for number in itertools.count(2):
            if self._matrices.get(summary.name, summary) == summary:
                break
            summary = dataclasses.replace(first, name=f"{first.name} ({number})")
        return matrix, summary

    def _run(
        self,
        planned: Sequence[jobs.Job],
        summary: MatrixSummary,
        may_skip: bool = False,
        progress: bool = False,
        budget: float | None = None,
    ) -> list[PerformanceMeasurement]:
        run = Comparison(self.config, summary.name, may_skip, budget)
        run.perform(planned, progress)
        self._machine = describe_machine()
        self._matrices[summary.name] = summary
        self._skipped += [entry for entry in run.skipped if entry not in self._skipped]
        for job, record in run.done:
            self.measurements.append(record)
            self.operation_counters[job.family] = self.operation_counters.get(job.family, 0) + 1
        return [record for _, record in run.done]
