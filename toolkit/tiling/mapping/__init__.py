"""The parts of `map_tiles`. Within them an array is viewed with its tiled axes first."""
