"""Small blocks that the cores share."""
