"""Synthesis, timing and power with open tools."""
