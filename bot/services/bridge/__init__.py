"""Bridges a conversation to a Matrix room. Both sides share one timeline, one lock and one memory."""
