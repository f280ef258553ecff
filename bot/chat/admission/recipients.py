"""Tells whether a line is meant for another person: by a reply, a mention or a name."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import regex

from bot.chat.admission.wording import WHOLE_ROOM, wording
from bot.chat.rooms import Room
from bot.core.word_matching import find_words
from repositories.names import bare_name, fold_name
from repositories.records import SELF_ID, Message
from repositories.search.terms import fold
from repositories.search.word_lists import STOP_WORDS

SOMEONE = "someone"  # the author of a message that is older than those read
LONGEST_READ = 500  # characters of a line
MENTION = regex.compile(rf"(?<![\w/])@(?!{WHOLE_ROOM})\w")
HONORIFIC = r"さん|くん|ちゃん|君"
FIRST_WORDS = regex.compile(rf"([^\s,:;、!?]+?)(?:\s*([,:;、!?]|{HONORIFIC}|$)|\s+(?=([^,:;、!?]*)))")
LAST_WORDS = regex.compile(r"[,、]\s*([^,、]+?)[\s?!.。]*$")


@dataclass(frozen=True, slots=True)
class ChatLine:
    """What a person wrote, and whom the platform says it is for."""

    author_id: str
    text: str
    recipient_id: str | None = None


class MemberNames:
    """Knows the names and nicknames of a group's people, and whom a line calls by one."""

    def __init__(self, names: Mapping[str, Iterable[str]]) -> None:
        self._by_member = {member_id: _forms(each) for member_id, each in names.items()}
        self._members = {fold(name): member_id for member_id, forms in self._by_member.items() for name in forms}

    def called_in(self, text: str) -> set[str]:
        """Return the ids of those whom the text begins or ends by calling."""
        return {self._members[name] for name in _callings(text) if name in self._members}

    def is_for_another(self, line: ChatLine) -> bool:
        """Whether it replies to or mentions someone, or begins or ends by calling them."""
        is_called = bool(self.called_in(line.text) - {line.author_id})
        return is_called or line.recipient_id not in (None, line.author_id) or bool(MENTION.search(line.text))

    def involves(self, line: ChatLine, member_id: str) -> bool:
        return line.recipient_id == member_id or bool(find_words(line.text, self._by_member.get(member_id, ())))


def author_of(platform_id: str | None, timeline: Sequence[Message]) -> str | None:
    """Return the id of whoever wrote the message that another replies to, or None if it is no reply."""
    return platform_id and next((each.author.id for each in timeline if each.platform_id == platform_id), SOMEONE)


async def member_names(room: Room) -> MemberNames:
    names = {each.id: [each.name] for each in await room.store.members.consenting() if each.id != SELF_ID}
    with_aliases = await room.store.aliases.shown(room.audience)
    return MemberNames(names | {key: [each.member.name, *each.aliases] for key, each in with_aliases.items()})


def _forms(names: Iterable[str]) -> Collection[str]:
    """Each name whole and without its decoration, and its first word, as people call Ben Okafor "Ben"."""
    bare = [form for name in names for form in (fold_name(name), bare_name(name))]
    return {*bare, *(first for name in bare if (first := name.partition(" ")[0]) not in STOP_WORDS)}


def _callings(text: str) -> list[str]:
    """The words that stand where a name would if the text called someone. "Will it rain?" does not call Will."""
    text = fold(fold_name(text[:LONGEST_READ]))
    found = [last[1]] if (last := LAST_WORDS.search(text)) else []
    for start in (text, wording().lead_in.sub("", text)):
        if first := FIRST_WORDS.match(start):
            word, mark, rest = first.groups()
            found += [word] if mark is not None or word not in STOP_WORDS else []
            found += [f"{word} {rest.strip()}"] if rest else []
    return found
