"""The constrained-random regression."""
