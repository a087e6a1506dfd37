"""The sparse profiler and its reports."""
