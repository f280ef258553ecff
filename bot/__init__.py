"""The bot: platforms, commands, the chat pipeline and what it stands on."""
