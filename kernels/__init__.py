"""Numba kernels: arrays and numbers in, a status out. They never allocate or raise."""
