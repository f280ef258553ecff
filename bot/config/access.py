"""Declares the lengths of cooldowns, in seconds. 0 means none."""

from bot.config.setting import Setting
from bot.config.setting_types import WholeNumber

SECONDS = WholeNumber(0, 86_400)
MEMBER_COOLDOWN = Setting("member_cooldown", SECONDS, 0)
CONVERSATION_COOLDOWN = Setting("conversation_cooldown", SECONDS, 0)
GROUP_COOLDOWN = Setting("group_cooldown", SECONDS, 0, per_conversation=False)
COOLDOWNS = {"member": MEMBER_COOLDOWN, "conversation": CONVERSATION_COOLDOWN, "group": GROUP_COOLDOWN}

SETTINGS = (MEMBER_COOLDOWN, CONVERSATION_COOLDOWN, GROUP_COOLDOWN)
