"""Facts about NeuE and the FALCON trees that it runs."""
