"""Tells a message that calls the bot by a name from one in which the name only occurs."""

import re

from bot.chat.rooms import Room
from bot.config.chat import REPLY_MODE, TRIGGER_WORDS, ReplyMode
from bot.core.word_matching import spellings, to_half_width
from repositories.names import fold_name

NAMED = "named"  # it may be meant for the bot, so the model decides
IN_PASSING = "in_passing"  # it is probably about the bot
GREETING = r"(?:(?:hey|hi|hello|yo|ok|okay|so|and|please|ねえ|ねぇ)\W*)?"
HONORIFIC = r"(?:さん|ちゃん|くん)?"
AND = r"(?:\s+and\s+|\s*[&+と]\s*)"
ACTION = r"(?:\s*\*[^*\n]+\*(?=\s))?"  # with which a role-player leads up to their words
REQUEST = (
    r"(?:what|who|when|where|why|how|which|please|tell|give|show|remind|remember|help|find|write|explain"
    r"|(?:can|could|would|will|do|did|are|have) you)\b"
)


def rule_for_naming(text: str, room: Room, bot_name: str, rule: str) -> str:
    """Return `rule` if the message plainly calls the bot or a persona, or else a weaker one."""
    name, text = any_name(room, bot_name), fold_name(to_half_width(text))
    names = rf"{name}{HONORIFIC}(?:{AND}{name}{HONORIFIC})*"
    opens = rf"^{ACTION}\W*{GREETING}{names}"
    if re.search(rf"{opens}(?:\s*[,:!?、]|\W*$|\s+{REQUEST})|@{name}|[,、]\s*{names}\s*\?", text):
        return rule
    is_at_an_edge = re.search(rf"{opens}(?!['’]s| (?:is|was|has|had|said)\b)|{name}\W*$|,\s*{name}\s*,", text)
    is_expected = rule == "persona" or room.settings[REPLY_MODE] == ReplyMode.ALWAYS  # role-play is narrated
    return NAMED if "?" in text or is_at_an_edge or is_expected else IN_PASSING


def any_name(room: Room, bot_name: str) -> str:
    """Return a pattern for the folded names and trigger words to which the bot and its personas answer."""
    words = [bot_name, *room.settings[TRIGGER_WORDS]]
    words += (word for each in room.personas for word in (each.name, *each.trigger_words))
    names = sorted({form for word in words for form in spellings(word) if form}, key=lambda each: (-len(each), each))
    return f"(?:{'|'.join(map(re.escape, names))})"
