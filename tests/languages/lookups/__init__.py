"""Finds the texts that the source and the templates ask for, without running them."""
