"""Validates and saves personas, and converts them to and from character cards."""
