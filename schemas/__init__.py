"""Message schemas. This layer imports nothing else of ours."""
