"""`web_search` and its engines."""
