"""Holds the tool `fetch_url` and its engines."""
