"""Dense kernels, one algorithm a file."""
