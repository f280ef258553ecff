"""Holds the tool `generate_image` and its back ends."""
