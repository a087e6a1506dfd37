"""The multifrontal factorization."""
