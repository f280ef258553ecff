"""Telegram's Bot API, through aiogram. It uses only what `bot.plugins` offers to any plugin's platform."""
