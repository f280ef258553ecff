"""Group settings, each declared once."""
