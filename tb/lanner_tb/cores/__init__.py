"""What the regression knows of each core: one folder to a core, listed in `table`."""
