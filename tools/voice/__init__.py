"""Holds the tool `generate_voice_message` and its back ends."""
