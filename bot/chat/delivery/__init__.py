"""The delivery stage, which posts replies and records what was sent."""
