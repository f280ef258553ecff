"""`fetch_url` and its engines."""
