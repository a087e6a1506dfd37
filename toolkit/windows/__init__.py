"""Filters, morphology, labels, distances and resampling of dense arrays, with SciPy's bits."""
