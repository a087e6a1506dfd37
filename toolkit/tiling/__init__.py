"""Dense tensors: copies, transposes, tiles and windows."""
