"""Tagging and learning over HTTP, and the backend for Label Studio."""
