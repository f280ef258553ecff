"""The full-text index and the vectors that recall searches."""
