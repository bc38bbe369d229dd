"""Cycles and energy from event counts."""
