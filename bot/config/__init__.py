"""Declares the group settings, each once. A module lists its own in `SETTINGS`, which `registry` collects."""
