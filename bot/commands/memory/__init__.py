"""The commands for facts, notes, documents, lore, scenes and recaps."""
