"""Declares the settings for the files that come with messages."""

from bot.config.setting import Setting
from bot.config.setting_types import Switch

READ_ATTACHMENTS = Setting("read_attachments", Switch(), True)
REMEMBER_PICTURES = Setting("remember_pictures", Switch(), True)
HEAR_VOICE_NOTES = Setting("hear_voice_notes", Switch(), False)

SETTINGS = (READ_ATTACHMENTS, REMEMBER_PICTURES, HEAR_VOICE_NOTES)
