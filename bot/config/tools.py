"""The settings that all tools share."""

from bot.config.kinds import Names
from bot.config.setting import Setting

DISABLED_TOOLS = Setting("disabled_tools", Names(most=100), ())
