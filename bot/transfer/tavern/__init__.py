"""Reads the character cards, lorebooks and presets of SillyTavern and similar programs, and writes cards."""
