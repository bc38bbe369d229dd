"""SAPPHIRE, the frame filter."""
