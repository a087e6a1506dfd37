"""Edge lists: two ids and perhaps a weight on each line, among comments and under a header."""
