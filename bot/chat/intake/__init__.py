"""The entry point for a platform's events, which keeps each conversation's events in order."""
