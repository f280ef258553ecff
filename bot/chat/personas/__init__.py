"""Personas in a conversation: who answers, what each remembers, and how it appears."""
