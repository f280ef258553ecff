"""The bot itself: platform adapters, commands, the chat pipeline, memory, model providers and the web server."""
