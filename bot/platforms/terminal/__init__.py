"""The adapter behind `kith chat`: a chat in the terminal, which needs no account."""
