"""Design-space exploration: the space, its screening by the cost models, and its Pareto front."""
