"""Copies of a whole installation."""
