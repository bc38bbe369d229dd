"""SAPPHIRE in integers: the results that the hardware must equal."""
