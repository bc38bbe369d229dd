"""The cores, in Amaranth."""
