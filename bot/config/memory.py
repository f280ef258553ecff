"""Declares the settings for what a group remembers."""

from bot.config.setting import Setting
from bot.config.setting_types import Choice, Switch, WholeNumber

RETENTION_DAYS = Setting("retention_days", WholeNumber(0, 36_500), 0, per_conversation=False)
FACT_LIMIT = Setting("fact_limit", WholeNumber(1, 5000), 500, per_conversation=False)
FACT_LENGTH = Setting("fact_length", WholeNumber(20, 1500), 400, per_conversation=False)
NOTES_LENGTH = Setting("notes_length", WholeNumber(100, 8000), 2000, per_conversation=False)
MEMORY_TOOLS = Setting("memory_tools", Switch(), True)
EXTRACTION = Setting("extraction", Choice(lambda: ("off", "review", "on")), "off")
BRIEF_MINUTES = Setting("brief_minutes", WholeNumber(0, 1440), 120)

SETTINGS = (RETENTION_DAYS, FACT_LIMIT, FACT_LENGTH, NOTES_LENGTH, MEMORY_TOOLS, EXTRACTION, BRIEF_MINUTES)
