"""The time and memory of each command."""
