"""Backs up and restores a whole installation."""
