"""Decides which personas answer in a conversation, what each remembers, and how it appears."""
