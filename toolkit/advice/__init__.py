"""`SparseProfiler`, and its verdict on a matrix."""
