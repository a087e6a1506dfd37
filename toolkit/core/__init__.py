"""Argument checks, memory limits, timing and files, shared by the layers above."""
