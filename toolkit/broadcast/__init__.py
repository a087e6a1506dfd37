"""Broadcasting, with shapes that may be symbolic."""
