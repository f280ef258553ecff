"""Maps TomoriBot's settings to Kith's."""

import reprlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from bot.config.access import CONVERSATION_COOLDOWN, GROUP_COOLDOWN, MEMBER_COOLDOWN
from bot.config.chat import HISTORY_MESSAGES, INSTRUCTIONS, REPLY_MODE, REPLY_TOKENS, TEMPERATURE, TIME_ZONE, ReplyMode
from bot.config.images import IMAGE_NEGATIVE_TAGS, IMAGE_TAGS
from bot.config.memory import MEMORY_TOOLS
from bot.config.models import REASONING_EFFORT
from bot.config.setting import Setting
from bot.config.tools import DISABLED_TOOLS
from bot.transfer.reader import ImportNotice, ImportRow
from locales import Refusal

T = TypeVar("T")
COOLDOWNS = {1: MEMBER_COOLDOWN, 2: CONVERSATION_COOLDOWN, 3: GROUP_COOLDOWN, 4: GROUP_COOLDOWN}
TOOLS = {
    "web_search_enabled": "web_search",
    "imagegen_enabled": "generate_image",
    "voice_message_enabled": "generate_voice_message",
    "sticker_usage_enabled": "send_sticker",
    "thread_creation_enabled": "create_thread",
    "manage_message_enabled": "pin_message",
}


def zone_name(hours: int) -> str:
    """Name the time zone at this offset from UTC. The sign in these names is the opposite of the usual one."""
    return f"Etc/GMT{-hours:+}" if hours else "UTC"


def tags(listed: list[object]) -> str:
    return ", ".join(map(str, listed))


# Their key, its type, our setting, and what `/config set` would be given.
DIRECT: tuple[tuple[str, Any, Setting[Any], Callable[[Any], str]], ...] = (
    ("system_prompt", str, INSTRUCTIONS, str),
    ("llm_temperature", int | float, TEMPERATURE, str),
    ("llm_max_output_tokens", int, REPLY_TOKENS, str),
    ("message_fetch_limit", int, HISTORY_MESSAGES, str),
    ("thinking_level", str, REASONING_EFFORT, str),
    ("timezone_offset", int, TIME_ZONE, zone_name),
    ("self_teaching_enabled", bool, MEMORY_TOOLS, lambda is_on: "on" if is_on else "off"),
    ("nai_style_tags", list, IMAGE_TAGS, tags),
    ("nai_negative_tags", list, IMAGE_NEGATIVE_TAGS, tags),
)


@dataclass
class TomoriSettings:
    """Looks up the settings of a TomoriBot export by key, in any section, and lists those that were never read."""

    _left: dict[str, Any] = field(default_factory=dict)  # by their path in the file

    def add(self, path: str, values: Mapping[str, Any]) -> None:
        self._left |= {f"{path}.{key}": value for key, value in values.items()}

    def take(self, key: str, kind: type[T]) -> T | None:
        if not (path := next((each for each in self._left if each.endswith(f".{key}")), None)):
            return None
        value = self._left.pop(path)
        if value is not None and (not isinstance(value, kind) or isinstance(value, bool) != (kind is bool)):
            raise Refusal("transfer.field.type", path=path, value=reprlib.repr(value))
        return value

    def unused(self) -> list[str]:
        """List the keys that were never taken, except empty ones, with which nothing is lost."""
        return [path.rpartition(".")[2] for path, value in self._left.items() if value not in (None, "", [], {})]


def group_settings(settings: TomoriSettings) -> Iterator[ImportRow | ImportNotice]:
    for key, setting, typed in _wanted(settings):
        try:
            value = setting.kind.parse(typed.strip())
        except ValueError:
            yield ImportNotice("tomoribot.unfit", {"theirs": key, "value": reprlib.repr(typed), "ours": setting.key})
        else:
            yield ImportRow(
                "settings", {"key": setting.key, "value": list(value) if isinstance(value, tuple) else value}, key
            )


def _wanted(settings: TomoriSettings) -> Iterator[tuple[str, Setting[Any], str]]:
    for key, kind, setting, convert in DIRECT:
        if (value := settings.take(key, kind)) not in (None, "", []):
            yield key, setting, convert(value)
    is_always, is_deliberate = (
        settings.take("always_reply_enabled", bool),
        settings.take("deliberate_trigger_mode", bool),
    )
    if is_always or is_deliberate:
        yield "always_reply_enabled", REPLY_MODE, ReplyMode.ALWAYS if is_always else ReplyMode.MENTIONS
    scope, seconds = settings.take("cooldown_type", int), settings.take("cooldown_length", int)
    if scope and scope not in COOLDOWNS:
        raise Refusal("transfer.field.type", path="cooldown_type", value=reprlib.repr(scope))
    if scope and seconds:
        yield "cooldown_length", COOLDOWNS[scope], str(seconds)
    if disabled := [tool for key, tool in TOOLS.items() if settings.take(key, bool) is False]:
        yield "capabilities", DISABLED_TOOLS, ", ".join(disabled)
