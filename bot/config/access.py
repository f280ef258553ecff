"""The lengths of cooldowns, in seconds. 0 is none."""

from bot.config.kinds import WholeNumber
from bot.config.setting import Setting

SECONDS = WholeNumber(0, 86_400)
MEMBER_COOLDOWN = Setting("member_cooldown", SECONDS, 0)
CONVERSATION_COOLDOWN = Setting("conversation_cooldown", SECONDS, 0)
GROUP_COOLDOWN = Setting("group_cooldown", SECONDS, 0, per_conversation=False)
COOLDOWNS = {"member": MEMBER_COOLDOWN, "conversation": CONVERSATION_COOLDOWN, "group": GROUP_COOLDOWN}
