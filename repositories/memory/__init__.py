"""Facts, notes, documents, lore, scenes and recaps."""
