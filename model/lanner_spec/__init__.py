"""Facts that the model and the hardware share: formats, tables, layouts and registers."""
