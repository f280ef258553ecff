"""Finds the old messages that bear on a question."""
