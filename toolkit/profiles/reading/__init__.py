"""Reading the traces and profiles of XLA and its viewers."""
