"""Defines the fields of a lorebook and of its entries.

They are stored as a character card holds them, with SillyTavern's `extensions`, so that an export loses nothing.
"""

import re
from collections.abc import Collection
from enum import IntEnum
from typing import Annotated, Any

from pydantic import Field

from bot.core.lenient_model import LenientModel, StringList, without_blanks

DECORATORS = re.compile(r"\s*(?:@@[^\n]*(?:\n|$))+")
DECORATOR = re.compile(r"@@+(\w+)[ \t]*(\S*)")
COUNTING_DECORATORS = {"depth": "depth", "scan_depth": "scan_depth", "activate_only_after": "delay"}
FIELD_SCANS = {
    "match_character_description": "description",
    "match_character_personality": "personality",
    "match_scenario": "scenario",
    "match_persona_description": "persona",
}
OWN_FIELDS = ("keys", "content", "enabled", "constant", "case_sensitive")  # no extension overrules these
Count = Annotated[int, Field(ge=0, le=10**9)]


class SecondaryKeyLogic(IntEnum):
    """Which of its secondary keys must, or must not, occur for an entry to match."""

    AND_ANY = 0
    NOT_ALL = 1
    NOT_ANY = 2
    AND_ALL = 3


class LorePromptPosition(IntEnum):
    """Where in the prompt an entry goes, by SillyTavern's numbers."""

    BEFORE_PERSONA = 0
    AFTER_PERSONA = 1
    BEFORE_NOTE = 2
    AFTER_NOTE = 3
    IN_CHAT = 4
    BEFORE_EXAMPLES = 5
    AFTER_EXAMPLES = 6
    OUTLET = 7


class LorePromptRole(IntEnum):
    """The role of the message that carries an entry in the chat history."""

    SYSTEM = 0
    USER = 1
    ASSISTANT = 2


class LorebookOptions(LenientModel):
    """A lorebook's name, and its own scan depth, budget and recursion. None leaves one to the group."""

    name: str = ""
    scan_depth: Count | None = None
    token_budget: Count | None = None
    recursive_scanning: bool | None = None


class LorePersonaFilter(LenientModel):
    """Limits an entry to the personas with these names or tags, or to all the others."""

    names: StringList = ()
    tags: StringList = ()
    excludes: bool = Field(False, alias="isExclude")

    def admits(self, labels: Collection[str]) -> bool:
        listed = [each.casefold() for each in (*self.names, *self.tags)]
        return not listed or any(each in labels for each in listed) != self.excludes


class LoreEntry(LenientModel):
    """One entry of a lorebook: its text, the keys that call it up, and where it goes in the prompt."""

    content: str = Field("", max_length=100_000)
    comment: str = ""
    name: str = ""
    keys: StringList = Field((), max_length=500)
    secondary_keys: StringList = Field((), max_length=500)
    selective: bool = True
    logic: SecondaryKeyLogic = Field(SecondaryKeyLogic.AND_ANY, alias="selectiveLogic")
    case_sensitive: bool = False
    match_whole_words: bool = True
    use_regex: bool = False
    enabled: bool = True
    constant: bool = False
    order: float = Field(100, alias="insertion_order")
    priority: float | None = None
    position: LorePromptPosition = LorePromptPosition.BEFORE_PERSONA
    depth: Count = 4
    role: LorePromptRole = LorePromptRole.SYSTEM
    scan_depth: Count | None = None
    sticky: Count = 0
    cooldown: Count = 0
    delay: Count = 0
    probability: float = 100
    use_probability: bool = Field(True, alias="useProbability")
    groups: StringList = Field((), alias="group")
    group_override: bool = False
    group_weight: float = Field(100, le=10**9)
    exclude_recursion: bool = False
    prevent_recursion: bool = False
    delay_until_recursion: Count = 0
    triggers: StringList = ()
    persona_filter: LorePersonaFilter | None = Field(None, alias="character_filter")
    scanned_fields: StringList = ()  # of the persona, besides the chat

    @property
    def title(self) -> str:
        return self.comment or self.name or ", ".join(self.keys) or self.content

    @property
    def timings(self) -> dict[str, int]:
        """Its timed effects by name, each in messages. 0 is none."""
        return {"sticky": self.sticky, "cooldown": self.cooldown, "delay": self.delay}

    @classmethod
    def prepare(cls, given: dict[str, Any]) -> dict[str, Any]:
        extensions = without_blanks(given["extensions"]) if isinstance(given.get("extensions"), dict) else {}
        fields = (
            without_blanks(given) | extensions | {key: given[key] for key in OWN_FIELDS if given.get(key) is not None}
        )
        position = fields.get("position", LorePromptPosition.BEFORE_PERSONA)
        if isinstance(position, str) and not position.isdigit():
            position = (
                LorePromptPosition.BEFORE_PERSONA if position.startswith("before") else LorePromptPosition.AFTER_PERSONA
            )
        fields |= {"position": position, "scanned_fields": [to for key, to in FIELD_SCANS.items() if fields.get(key)]}
        if "display_index" in extensions:  # SillyTavern sets it on every entry, and marks its patterns with slashes
            fields["use_regex"] = False
        if not re.fullmatch("[0-9]{1,9}", str(fields.get("cooldown"))):  # stored books were not checked for it
            fields["cooldown"] = 0
        return fields | _decorated(fields.get("content"))


def _decorated(content: object) -> dict[str, Any]:
    """What the `@@` lines that begin a V3 entry ask for. The first of a name counts, and unknown ones do not."""
    if not isinstance(content, str) or not (lines := DECORATORS.match(content)):
        return {}
    asked = dict(reversed(DECORATOR.findall(lines[0])))
    fields: dict[str, Any] = {"content": content[lines.end() :].strip()}
    fields |= {
        to: int(asked[name])
        for name, to in COUNTING_DECORATORS.items()
        if re.fullmatch("[0-9]{1,6}", asked.get(name, ""))
    }
    if "depth" in fields:
        fields["position"] = LorePromptPosition.IN_CHAT
    if (role := asked.get("role", "").upper()) in LorePromptRole.__members__:
        fields["role"] = LorePromptRole[role]
    if "activate" in asked:
        fields["constant"] = True
    elif "dont_activate" in asked:
        fields["enabled"] = False
    return fields
