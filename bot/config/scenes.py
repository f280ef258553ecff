"""Declares the settings for scenes and their recaps."""

from bot.config.setting import Setting
from bot.config.setting_types import Choice, Switch, WholeNumber

RUNNING_RECAP = Setting("running_recap", Switch(), True)
RECAP_PERCENT = Setting("recap_percent", WholeNumber(5, 30), 15)
SCENE_BREAKS = Setting("scene_breaks", Choice(lambda: ("manual", "silence", "model")), "silence")
SCENE_SILENCE_HOURS = Setting("scene_silence_hours", WholeNumber(1, 720), 6)
SHORTEST_SCENE = Setting("shortest_scene", WholeNumber(2, 500), 20)

SETTINGS = (RUNNING_RECAP, RECAP_PERCENT, SCENE_BREAKS, SCENE_SILENCE_HOURS, SHORTEST_SCENE)
