"""A chat in the terminal, which needs no account."""
