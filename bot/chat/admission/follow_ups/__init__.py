"""Recognises a message that goes on with an exchange with the bot, and so needs no mention."""
