"""From pooled descriptors to the decision."""
