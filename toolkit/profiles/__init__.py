"""One model of a run, what fills it, and what shows it."""
