"""Holds the tool `generate_video` and its back ends."""
