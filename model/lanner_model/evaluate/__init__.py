"""How well a model does, from the golden model's answers."""
