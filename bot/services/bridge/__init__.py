"""A Matrix room as a second door to a conversation: one timeline, one lock, one memory."""
