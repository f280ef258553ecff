"""The settings of the chat pipeline."""

from enum import StrEnum
from zoneinfo import ZoneInfo

from bot.config.kinds import Choice, NumberOrAuto, Switch, Text, TimeZone, WholeNumber
from bot.config.setting import Setting, Settings
from locales import DEFAULT_LANGUAGE, languages


class FailureStrategy(StrEnum):
    KEEP_FAILED = "keep_failed"
    DELETE_FAILED = "delete_failed"
    ADD_ON_SUCCESS = "add_on_success"


LANGUAGE = Setting("language", Choice(languages), DEFAULT_LANGUAGE)
TIME_ZONE = Setting("timezone", TimeZone(), "UTC", per_conversation=False)
INSTRUCTIONS = Setting("instructions", Text(longest=4000), "")
ANSWER_TO_NAME = Setting("answer_to_name", Switch(), True)
ANSWER_BOTS = Setting("answer_bots", Switch(), False)
CATCH_UP_MINUTES = Setting("catch_up_minutes", WholeNumber(5, 1440), 60)
STREAMING = Setting("streaming", Switch(), True)
REPLY_BUTTONS = Setting("reply_buttons", Switch(), True)
FAILURE_STRATEGY = Setting(
    "failure_strategy", Choice(lambda: tuple(FailureStrategy)), FailureStrategy.KEEP_FAILED.value
)
CONTEXT_TOKENS = Setting("context_tokens", WholeNumber(1000, 200_000), 8000)
HISTORY_MESSAGES = Setting("history_messages", WholeNumber(10, 1000), 100)
REPLY_TOKENS = Setting("reply_tokens", WholeNumber(50, 32_000), 4000)
TEMPERATURE = Setting("temperature", NumberOrAuto(0, 2), None)


def zone_of(settings: Settings) -> ZoneInfo:
    return ZoneInfo(settings[TIME_ZONE])
