"""Shortest paths and components of a graph whose edges are the entries of a sparse matrix."""
