"""The two WhatsApp adapters, a linked device and the Cloud API, and the formatting and ids that they share."""
