"""Random models for the system."""
