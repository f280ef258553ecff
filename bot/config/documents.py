"""Declares the settings for uploaded documents."""

from bot.config.setting import Setting
from bot.config.setting_types import WholeNumber

DOCUMENT_LIMIT = Setting("document_limit", WholeNumber(0, 200), 50, per_conversation=False)

SETTINGS = (DOCUMENT_LIMIT,)
