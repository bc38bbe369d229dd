"""From a camera to frames of the size that the model takes."""
