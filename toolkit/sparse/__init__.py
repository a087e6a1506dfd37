"""Reading, converting and multiplying sparse matrices."""
