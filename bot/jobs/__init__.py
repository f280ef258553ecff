"""Runs scheduled and queued work in the background."""
