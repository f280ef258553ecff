"""Turns, the queue of triggers, and swipes."""
