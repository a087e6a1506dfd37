"""Shortest paths and components, with SciPy's very results."""
