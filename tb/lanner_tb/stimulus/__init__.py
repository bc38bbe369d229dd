"""Seeded random models and images that reach every branch with no training."""
