"""WhatsApp through Meta's Cloud API: a webhook in, Graph requests out."""
