"""Lorebooks: entries that enter the prompt when their keys come up."""
