"""Keeping personas: what they may be called and hold."""
