"""Playing a recording through a model, as a camera and a core would."""
