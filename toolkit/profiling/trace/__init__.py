"""Recording our operations, and reading and writing the profiles of XLA and its viewers."""
