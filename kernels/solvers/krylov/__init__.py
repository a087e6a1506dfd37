"""Krylov methods. Each is a few stages, between which its caller applies the matrix.

A stage is a kernel that runs on the caller's thread, works out the method's scalars, and has a
team make the passes of `steps.py`. It takes that team's task as `shared`, and their room as `sums`.
"""
