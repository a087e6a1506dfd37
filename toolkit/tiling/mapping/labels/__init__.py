"""`merge="labels"`: one id for each object of an image that is labelled tile by tile."""
