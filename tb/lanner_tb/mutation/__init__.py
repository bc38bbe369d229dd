"""Seeded faults, which measure how well the regression bites."""
