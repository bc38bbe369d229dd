"""Float references: the mathematics that the golden models approximate."""
