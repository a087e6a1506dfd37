"""Sparse kernels, one algorithm a file."""
