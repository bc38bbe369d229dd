"""Training a SAPPHIRE detector: `encode` the frames, then `fit` one object."""
