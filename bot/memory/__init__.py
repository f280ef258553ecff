"""What the bot remembers, and how it finds it again."""
