"""Stored messages, with their edits, attachments and bridged copies."""
