"""Handles lorebooks, whose entries enter the prompt when their keys come up."""
