"""Metering and budgets: every call that may cost something passes through a `Tab`."""
