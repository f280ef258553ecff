"""The commands for personas and presets."""
