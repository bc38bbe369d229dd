"""From pixels to pooled descriptors."""
