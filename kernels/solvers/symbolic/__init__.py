"""From an order of elimination to a tree of dense fronts."""
