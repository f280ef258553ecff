"""The commands that every member uses."""
