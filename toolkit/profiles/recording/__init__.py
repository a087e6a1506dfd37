"""Recording our own operations while a program runs."""
