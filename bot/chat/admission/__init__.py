"""The admission stage, which stores a message and decides whether it gets a turn."""
