"""NeuE, the engine that runs FALCON trees."""
