"""Random trees for NeuE, and its own tests."""
