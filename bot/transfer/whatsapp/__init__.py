"""Imports the files that WhatsApp's "export chat" writes."""
