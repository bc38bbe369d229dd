"""What surrounds an engine, and makes it a whole core."""
