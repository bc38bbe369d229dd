"""Both cores as one: SAPPHIRE filters the frames, and NeuE names those that pass."""
