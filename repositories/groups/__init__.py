"""A group's own record, its conversations, members, settings and keys."""
