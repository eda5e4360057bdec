"""A model with its history, the store of labels, and choosing what to label or check."""
