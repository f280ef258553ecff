"""Imports and exports a group's data. Each file format has a reader, and all of them feed one importer."""
