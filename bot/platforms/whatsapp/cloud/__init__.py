"""The adapter for Meta's WhatsApp Cloud API, which receives by webhook and sends through the Graph API."""
