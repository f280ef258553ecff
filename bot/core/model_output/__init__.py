"""Cleans up what a model writes: its reasoning, tool calls written as text, name tags and endless repetition."""
