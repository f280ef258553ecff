"""Validates imported rows with the same rules as the chat commands."""

import contextlib
import re
import reprlib
from collections.abc import Iterable, Mapping
from typing import Any
from zoneinfo import ZoneInfo

from bot.config.model_choices import CHAINS, LONGEST_CHAIN, PERSONA_MODELS, THOUGHT_LOG
from bot.config.setting import Setting
from bot.core.lenient_model import LenientModel
from bot.core.timeparse.recurrence import occurrence_after
from bot.memory.lore.entry import LorebookOptions, LoreEntry
from bot.memory.personas.saving import validated_persona
from bot.providers.catalogue import MODEL_NAME
from bot.services.reminders import shortest_gap
from bot.transfer.reader import ImportNotice
from bot.transfer.validation import RowValidator
from locales import Refusal
from repositories.groups.plugin_data import LARGEST_VALUE
from repositories.memory.notes import dump_notes
from repositories.messages.message_data import LARGEST_ENTRIES
from repositories.personas.personas import LISTS, TEXTS, Persona
from repositories.transfer.archive.table import ArchiveLine
from repositories.work.schedule_records import ScheduleKind

# What `calendar_rule` writes. Other rules can fire every second, or take minutes to evaluate.
RULE = re.compile(
    r"DTSTART:20\d{6}T\d{6}\nRRULE:FREQ=(DAILY|WEEKLY(;BYDAY=[A-Z,]{2,20})?|MONTHLY;BYDAY=-?[1-5][A-Z]{2}"
    r"|(MONTHLY|YEARLY;BYMONTH=\d\d?);BYMONTHDAY=([1-9]|1\d|2[0-8]|28(,\d\d){1,3};BYSETPOS=-1));INTERVAL=[1-9]\d{0,3}"
)
LONGEST_NOTE = 8000  # the most that `notes_length` allows
YEAR_2100 = 4_102_444_800_000


def row_validators(settings: Iterable[Setting[Any]]) -> Mapping[str, RowValidator]:
    by_key = {setting.key: setting for setting in settings}
    return {
        "settings": lambda line: _setting(by_key.get(line["key"]), line),
        "members": lambda line: _zone(line) if line["zone"] is not None else None,
        "schedules": _schedule,
        "personas": _persona,
        "lorebooks": lambda line: _readable(LorebookOptions, line["options"]),
        "lore": lambda line: _readable(LoreEntry, line["fields"]),
        "notes": lambda line: _fits(line, "value", LONGEST_NOTE),
        "plugin_data": lambda line: _fits(line, "value", LARGEST_VALUE),
        "message_data": lambda line: _fits(line, "entries", LARGEST_ENTRIES),
    }


def _setting(setting: Setting[Any] | None, line: ArchiveLine) -> ImportNotice | None:
    if not setting and _is_a_model_choice(line["key"], line["value"]):
        return None
    if not setting:
        return ImportNotice("unknown_setting", {"name": reprlib.repr(line["key"])})
    with contextlib.suppress(ValueError, TypeError, AttributeError, OverflowError):
        value = setting.kind.parse(setting.kind.show(line["value"]))
        is_same = dump_notes(value) == dump_notes(line["value"]) or isinstance(value, float)
        if is_same and (setting.per_conversation or not line["conversation_id"]):
            return None
    raise ValueError(setting.key)


def _persona(line: ArchiveLine) -> None:
    try:
        validated_persona(Persona(**{name: line[name] for name in TEXTS + LISTS}), bot_name="")
    except Refusal as refusal:
        raise ValueError(refusal.key.rpartition(".")[2]) from None


def _is_a_model_choice(key: str, value: object) -> bool:
    """Whether this is a well-formed choice of models or of a reasoning channel. Rights are checked at each use."""
    if key == PERSONA_MODELS.key:
        return isinstance(value, dict) and all(map(_is_a_chain, value.values()))
    if key == THOUGHT_LOG.key:
        return isinstance(value, str)
    return any(key == chain.key for chain in CHAINS) and _is_a_chain(value)


def _is_a_chain(value: object) -> bool:
    if not isinstance(value, list) or len(value) > LONGEST_CHAIN:
        return False
    return all(isinstance(each, str) and all(map(MODEL_NAME.fullmatch, each.split("/", 1))) for each in value)


def _zone(line: ArchiveLine) -> None:
    try:
        ZoneInfo(line["zone"])
    except (KeyError, ValueError, OSError):
        raise ValueError("zone") from None


def _schedule(line: ArchiveLine) -> None:
    _zone(line)
    least = shortest_gap(ScheduleKind(line["kind"]), bool(line["recipient_id"]), line["is_for_everyone"])
    if (line["gap"] or line["is_random"]) and line["gap"] < least:
        raise ValueError("gap")
    if rule := line["rule"]:
        with contextlib.suppress(ValueError, StopIteration, OverflowError):
            if RULE.fullmatch(rule) and line["due_at"] < YEAR_2100:
                occurrence_after(rule, ZoneInfo(line["zone"]), 0)
                return
        raise ValueError("rule")


def _readable(shape: type[LenientModel], value: object) -> None:
    shape.read(value)


def _fits(line: ArchiveLine, name: str, longest: int) -> None:
    if len(dump_notes(line[name])) > longest:
        raise ValueError(name)
