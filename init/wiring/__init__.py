"""Builds the bot from its parts. Start at `assemble.py`."""
