"""Parses and expands the SillyTavern `{{macros}}` in cards, lorebooks and presets."""
