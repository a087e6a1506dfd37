"""Find the fastest sparse format for a matrix, and save the evidence."""

import numpy as np

import tensorsmith as ts

# Weights that are mostly too small to matter, as after pruning a network.
weights = np.random.default_rng(0).standard_normal((2000, 1000))
threshold = 2.0

profiler = ts.SparseProfiler(ts.BenchmarkConfig.fast())
(pruning,) = profiler.benchmark_dense_to_sparse(weights, threshold, name="dense weights")
print(f"Pruning is {pruning.metrics['speedup_over_scipy']:.0f} times as fast as with SciPy.\n")

pruned = ts.to_sparse(weights, threshold=threshold)
profiler.profile_format_comparison(pruned, columns=8, name="pruned weights")

report = profiler.report()
print(report)
report.save("pruned_weights.html")

best = ts.convert(pruned, report.best_formats["pruned weights"])
print(f"\nA batch through the {best.format} layer:", ts.matmul(best, np.ones((1000, 8))).shape)
