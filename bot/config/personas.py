"""Declares the settings for personas."""

from bot.config.setting import Setting
from bot.config.setting_types import Switch, Text, WholeNumber

DEFAULT_PERSONA_SETTING = Setting("default_persona", Text(longest=64), "")  # its id, or its name
MOST_SPEAKERS = Setting("persona_speakers", WholeNumber(1, 10), 5)
MOST_HANDOFFS = Setting("persona_hand_ons", WholeNumber(0, 10), 2)
OWN_SCENES_ONLY = Setting("persona_own_scenes", Switch(), False, per_conversation=False)
HEARS_OTHER_CONVERSATIONS = Setting("persona_other_conversations", Switch(), False)

SETTINGS = (DEFAULT_PERSONA_SETTING, MOST_SPEAKERS, MOST_HANDOFFS, OWN_SCENES_ONLY, HEARS_OTHER_CONVERSATIONS)
