"""Declares the settings that all tools share."""

from bot.config.setting import Setting
from bot.config.setting_types import NameList

DISABLED_TOOLS = Setting("disabled_tools", NameList(most=100), ())

SETTINGS = (DISABLED_TOOLS,)
