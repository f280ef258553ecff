"""WhatsApp's "export chat" files."""
