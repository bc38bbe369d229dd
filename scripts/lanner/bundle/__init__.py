"""The files that carry a core, or a model, into a chip project."""
