"""The kernels of the sparse direct solver. docs/architecture.md explains its terms."""
