"""Personas and presets, and what members choose about them: feedback, picks and image tags."""
