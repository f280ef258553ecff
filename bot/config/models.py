"""Declares the settings for models. Which ones are used is chosen with `/model`."""

from bot.config.setting import Setting
from bot.config.setting_types import Choice

MEMBER_KEYS = Setting("member_keys", Choice(lambda: ("off", "providers", "endpoints")), "off")
REASONING_EFFORT = Setting("reasoning_effort", Choice(lambda: ("auto", "none", "low", "medium", "high")), "auto")

SETTINGS = (MEMBER_KEYS, REASONING_EFFORT)
