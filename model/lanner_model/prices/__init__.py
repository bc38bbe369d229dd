"""What one event or one memory costs. The compiler and the cost models both go by these."""
