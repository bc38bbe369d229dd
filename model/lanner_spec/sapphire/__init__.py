"""Facts about SAPPHIRE."""
