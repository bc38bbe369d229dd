"""Steps that the float reference and the golden model share. None does arithmetic."""
