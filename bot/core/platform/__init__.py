"""The interfaces that a chat platform implements: the basic one, its errors, and those that only some have."""
