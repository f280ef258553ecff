"""Spells out Discord's markup for mentions, emoji, times and commands, for live messages and exports alike."""

import re
from collections.abc import Callable
from datetime import UTC, datetime

MARKUP = re.compile(
    r"<(?:(?P<sigil>@!?|@&|#)(?P<id>\d{1,20})|a?(?P<emoji>:\w+:)\d+|t:(?P<time>\d{1,11})(?::\w)?"
    r"|(?P<command>/[\w -]+):\d+)>"
)


def readable(text: str, name_of: Callable[[str, int], str | None]) -> str:
    """Replace the markup with plain text. `name_of` gets a mention's sigil and id."""

    def spell_out(match: re.Match[str]) -> str:
        if match["time"]:
            return f"{datetime.fromtimestamp(int(match['time']), UTC):%Y-%m-%d %H:%M} UTC"
        if match["sigil"]:
            return match["sigil"][0] + (name_of(match["sigil"], int(match["id"])) or "unknown")
        return match["emoji"] or match["command"]

    return MARKUP.sub(spell_out, text)
