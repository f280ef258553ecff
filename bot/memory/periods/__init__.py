"""Summaries of days, weeks and months: which to make, how to write one, and which questions ask for them."""
