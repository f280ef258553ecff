"""Platforms translate between their own world and `bot.core`, and decide nothing."""
