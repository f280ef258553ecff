"""Declares the settings for generated pictures."""

from bot.config.setting import Setting
from bot.config.setting_types import Text

LONGEST_TAGS = 400

IMAGE_TAGS = Setting("image_tags", Text(LONGEST_TAGS), "")
IMAGE_NEGATIVE_TAGS = Setting("image_negative_tags", Text(LONGEST_TAGS), "")
APPEARANCE = Setting("appearance", Text(LONGEST_TAGS), "")

SETTINGS = (IMAGE_TAGS, IMAGE_NEGATIVE_TAGS, APPEARANCE)
