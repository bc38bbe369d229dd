"""Compilers from a model to the memory image of one build."""
