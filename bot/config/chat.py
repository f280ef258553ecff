"""Declares the settings for when and how the bot replies."""

from enum import StrEnum
from zoneinfo import ZoneInfo

from bot.config.setting import Setting, Settings
from bot.config.setting_types import Choice, NumberOrAuto, PhraseList, Switch, Text, TimeZoneChoice, WholeNumber
from locales import DEFAULT_LANGUAGE, languages


class FailureStrategy(StrEnum):
    """Says what becomes of a reply that fails part of the way: it is kept, deleted, or never shown."""

    KEEP_FAILED = "keep_failed"
    DELETE_FAILED = "delete_failed"
    ADD_ON_SUCCESS = "add_on_success"


class ReplyEditors(StrEnum):
    """Says who may edit a reply in a shared chat: only admins, or also those whom it answers."""

    ADMINS = "admins"
    ASKERS = "askers"


class ReplyMode(StrEnum):
    """Says which messages the bot answers. Each mode answers all that `WORDS` does, except `MENTIONS`."""

    MENTIONS = "mentions"
    WORDS = "words"
    SOMETIMES = "sometimes"
    HELP_DESK = "helpdesk"
    ALWAYS = "always"


LANGUAGE = Setting("language", Choice(languages), DEFAULT_LANGUAGE)
TIME_ZONE = Setting("timezone", TimeZoneChoice(), "UTC", per_conversation=False)
INSTRUCTIONS = Setting("instructions", Text(longest=4000), "")
REPLY_MODE = Setting("reply_mode", Choice(lambda: tuple(ReplyMode)), ReplyMode.WORDS.value)
TRIGGER_WORDS = Setting("trigger_words", PhraseList(most=25, longest=50), ())
REPLY_CHANCE = Setting("reply_chance", WholeNumber(0, 100), 0)
OPEN_QUESTION_SECONDS = Setting("open_question_seconds", WholeNumber(0, 240), 30)
ANSWER_BOTS = Setting("answer_bots", Switch(), False)
PROXY_WAIT_SECONDS = Setting("proxy_wait_seconds", WholeNumber(0, 30), 2)
CATCH_UP_MINUTES = Setting("catch_up_minutes", WholeNumber(5, 1440), 60)
STREAMING = Setting("streaming", Switch(), True)
REPLY_BUTTONS = Setting("reply_buttons", Switch(), True)
REPLY_EDITORS = Setting("reply_editors", Choice(lambda: tuple(ReplyEditors)), ReplyEditors.ADMINS.value)
FAILURE_STRATEGY = Setting(
    "failure_strategy", Choice(lambda: tuple(FailureStrategy)), FailureStrategy.KEEP_FAILED.value
)
CONTEXT_TOKENS = Setting("context_tokens", WholeNumber(1000, 200_000), 8000)
HISTORY_MESSAGES = Setting("history_messages", WholeNumber(10, 1000), 200)
REPLY_TOKENS = Setting("reply_tokens", WholeNumber(50, 32_000), 4000)
TEMPERATURE = Setting("temperature", NumberOrAuto(0, 2), None)


def zone_of(settings: Settings) -> ZoneInfo:
    return ZoneInfo(settings[TIME_ZONE])


SETTINGS = (
    LANGUAGE,
    TIME_ZONE,
    INSTRUCTIONS,
    REPLY_MODE,
    TRIGGER_WORDS,
    REPLY_CHANCE,
    OPEN_QUESTION_SECONDS,
    ANSWER_BOTS,
    PROXY_WAIT_SECONDS,
    CATCH_UP_MINUTES,
    STREAMING,
    REPLY_BUTTONS,
    REPLY_EDITORS,
    FAILURE_STRATEGY,
    CONTEXT_TOKENS,
    HISTORY_MESSAGES,
    REPLY_TOKENS,
    TEMPERATURE,
)
