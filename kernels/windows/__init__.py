"""The kernels of filters, morphology, labels, distances and resampling."""
