"""Declares the settings for recaps of long messages."""

from bot.config.setting import Setting
from bot.config.setting_types import Choice, Switch, Text, WholeNumber

MESSAGE_RECAPS = Setting("message_recaps", Switch(), False)
LONG_POST_LENGTH = Setting("long_post_length", WholeNumber(100, 20_000), 800)
RECAP_AUTHORS = Setting("recap_authors", Choice(lambda: ("everyone", "people", "bot")), "everyone")
MESSAGE_RECAP_TOKENS = Setting("message_recap_tokens", WholeNumber(50, 50_000), 1000)
RECAP_PREFILL = Setting("recap_prefill", Text(longest=200), "")
SHOW_RECAP_PREFILL = Setting("show_recap_prefill", Switch(), False)

SETTINGS = (MESSAGE_RECAPS, LONG_POST_LENGTH, RECAP_AUTHORS, MESSAGE_RECAP_TOKENS, RECAP_PREFILL, SHOW_RECAP_PREFILL)
