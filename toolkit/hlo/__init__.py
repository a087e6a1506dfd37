"""Reading XLA's HLO modules, and what their instructions cost."""
