"""WhatsApp, through a linked device or the Cloud API. The two share their formatting and their ids."""
