"""The sparse direct solver: orderings, factorization, and solves that check their answers."""
