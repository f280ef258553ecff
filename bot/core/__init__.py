"""Platform-neutral messages, the Platform protocol, and the shaping of text."""
