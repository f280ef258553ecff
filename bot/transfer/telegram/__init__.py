"""Imports the JSON export of Telegram Desktop."""
