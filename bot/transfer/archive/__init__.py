"""Reads and writes Kith's own format: a zip with a manifest, and a file of JSON Lines for each table."""
