"""Declares the settings for lore and presets."""

from bot.config.setting import Setting
from bot.config.setting_types import Switch, Text, WholeNumber

LORE_TOKENS = Setting("lore_tokens", WholeNumber(0, 50_000), 2000)
LORE_SCAN_DEPTH = Setting("lore_scan_depth", WholeNumber(0, 100), 4)
LORE_RECURSION = Setting("lore_recursion", Switch(), True)
PRESET = Setting("preset", Text(longest=80), "")  # its id, or its name
FOLLOW_PRESET = Setting("follow_preset", Switch(), True)

SETTINGS = (LORE_TOKENS, LORE_SCAN_DEPTH, LORE_RECURSION, PRESET, FOLLOW_PRESET)
