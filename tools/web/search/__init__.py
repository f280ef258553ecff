"""Holds the tool `web_search` and its engines."""
