"""Declares the settings for the recall of old messages."""

from bot.config.setting import Setting
from bot.config.setting_types import WholeNumber

RECALLED_MESSAGES = Setting("recalled_messages", WholeNumber(0, 500), 200)

SETTINGS = (RECALLED_MESSAGES,)
