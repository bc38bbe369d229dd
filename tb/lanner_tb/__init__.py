"""Simulators, the host driver and the comparison with the golden model."""
