"""Orders of elimination that cause little fill."""
