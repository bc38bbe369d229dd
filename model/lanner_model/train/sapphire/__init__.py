"""Training a SAPPHIRE detector: `encode` the frames, then `fit` a machine for each object."""
