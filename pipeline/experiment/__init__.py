"""Experiments: their config, the stream driver and the step log."""
