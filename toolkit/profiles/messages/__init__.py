"""A run as XLA's messages."""
