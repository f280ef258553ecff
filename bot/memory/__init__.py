"""Keeps and finds what the bot remembers: facts, recalled messages, recaps, lore, personas and documents."""
