"""Meters spending and enforces budgets. Every call that may cost something is charged to a `SpendingAccount`."""
