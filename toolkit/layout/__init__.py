"""XLA's layouts: their text, offsets and padding, and the HLO modules that hold them."""
