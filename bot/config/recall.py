"""The settings of recall."""

from bot.config.kinds import WholeNumber
from bot.config.setting import Setting

RECALLED_MESSAGES = Setting("recalled_messages", WholeNumber(0, 30), 8)
