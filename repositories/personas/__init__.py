"""Personas and presets."""
