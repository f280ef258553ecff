"""The audience rule, which decides where a stored item may be shown."""
