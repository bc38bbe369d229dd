"""Random detectors for SAPPHIRE, and its own tests."""
