"""Converts text to and from the forms in which chat platforms show it."""
