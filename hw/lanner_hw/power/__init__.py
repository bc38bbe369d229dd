"""Switching parts of a core off between frames, and bringing them back."""
