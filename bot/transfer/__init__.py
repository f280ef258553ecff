"""Data on its way in and out: one reader a foreign format, and the import that they all feed."""
