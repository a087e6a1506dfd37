"""Iterative methods. Their rules for stopping, and what they return, are SciPy's."""
