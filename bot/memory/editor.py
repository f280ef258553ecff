"""Changes facts, nicknames, notes and working memory, for commands and tools alike."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import orjson
import regex

from bot.config.memory import FACT_LENGTH, FACT_LIMIT, NOTES_LENGTH
from bot.config.setting import Settings
from bot.core.clock import DAY
from bot.core.transcript import one_line, plain_name
from bot.memory.member_names import members_named
from locales import Refusal
from repositories.audience.predicate import Audience
from repositories.db.database import storable
from repositories.groups.aliases import LONGEST_NICKNAME
from repositories.groups.identities import NAME_ONLY
from repositories.memory.facts import Fact, NewFact
from repositories.memory.lists import TICK, ItemState
from repositories.names import best_matches, fold_name
from repositories.provenance import Provenance
from repositories.records import Member, Role
from repositories.search.terms import words
from repositories.storage import GroupStore

UNDO_WINDOW = DAY
SWIPE_WINDOW = 7 * DAY  # in which a swipe or a rewind brings back what a reply had replaced or removed
LONGEST_KEY = 64
LONGEST_ITEM, MOST_ITEMS = 200, 50  # of a list, in one change
CLOSING_MARKS = ".,;:!。、"
THE_GROUP, THE_SPEAKER = ("", "group"), ("me", "myself")
NICKNAME = regex.compile(r"(?=.*\p{L})[\p{L}\p{M}\p{N}\p{Join_Control} .'’・_-]+")


@dataclass(frozen=True)
class MemoryEditor:
    """Makes one member's changes to a group's memory, and refuses those that they have no right to."""

    store: GroupStore
    settings: Settings
    provenance: Provenance
    role: Role
    audience: Audience  # what whoever asks may see, and so may change
    other_askers: frozenset[Member] = frozenset()  # in a turn that answers several, it is unknown who wants what

    async def remember(self, text: str, about: str = "", known_to: str | None = None) -> str:
        """Add a fact and return its id. One that is known already is not added again."""
        text, subject = self._checked(text), await self._subject(about)
        provenance = (
            replace(self.provenance, author=subject) if subject and subject in self.other_askers else self.provenance
        )
        known = [each for each in await self._known_here() if each.known_to in (None, known_to)]
        known = [each for each in known if not (known_to and each.is_extracted)]  # it may not have heard those
        if duplicate := find_duplicate(known, text, subject, provenance.author):
            return duplicate.id
        return await self.store.facts.add(
            NewFact(text, subject, provenance, known_to=known_to), self.settings[FACT_LIMIT]
        )

    async def reword(self, fact_id: str, text: str) -> None:
        """Change a fact's text. One that this conversation may not see keeps its own origin."""
        fact, provenance = await self._changeable(fact_id), self.provenance
        if fact not in await self._known_here():
            provenance = replace(provenance, conversation_id=fact.conversation_id)
        await self.store.facts.reword(fact, self._checked(text), provenance)

    async def forget(self, fact_id: str) -> Fact:
        fact = await self._changeable(fact_id)
        await self.store.facts.forget(fact, self.provenance)
        return fact

    async def approve(self, fact_id: str) -> Fact:
        fact = find_fact(await self.store.facts.pending(self.audience), fact_id)
        await self.store.facts.approve(fact, self.audience, self.settings[FACT_LIMIT])
        return fact

    async def reject(self, fact_id: str) -> Fact:
        fact = find_fact(await self.store.facts.pending(self.audience), fact_id)
        await self.store.facts.reject(fact)
        return fact

    async def undo(self) -> tuple[Fact, bool]:
        """Undo the member's last recent change. Return the fact, and whether it had been forgotten."""
        undone = await self.store.facts.undo(self.audience, self.provenance.author, self.provenance.at - UNDO_WINDOW)
        if not undone:
            raise Refusal("memory.nothing_to_undo")
        return undone

    def may_change(self, fact: Fact) -> bool:
        return self.role >= Role.ADMIN or all(
            belongs_to(fact, each) for each in (self.provenance.author, *self.other_askers)
        )

    async def add_nickname(self, nickname: str, member: Member) -> str:
        """Give a member a nickname, and return it as it is stored. Only they and admins may."""
        if not self._may_name(member):
            raise Refusal("memory.nicknames.not_yours")
        nickname = _checked_nickname(nickname)
        if fold_name(nickname) == fold_name(member.name):
            raise Refusal("memory.nicknames.own_name")
        if self.role < Role.ADMIN and await self._is_anothers_name(nickname, member):
            raise Refusal("memory.nicknames.taken")
        await self.store.aliases.add(member, nickname, self.provenance)
        return nickname

    async def remove_alias(self, typed: str, member: Member | None = None) -> tuple[Member, str]:
        """Remove a nickname, or by command a former name. Return whose it was, and how it was spelt."""
        is_command = self.provenance.turn_id is None
        known = [
            (each.member, alias)
            for each in (await self.store.aliases.shown(self.audience)).values()
            for alias in (each.aliases if self._may_name(each.member) and is_command else each.nicknames)
            if not member or each.member.id == member.id
        ]
        found = dict(best_matches(typed, known, lambda each: each[1]))
        owners = [each for each in found if each.id == self.provenance.author.id] or list(found)
        if not owners:
            raise Refusal("memory.nicknames.no_such_nickname")
        if not self._may_name(owners[0]):
            raise Refusal("memory.nicknames.not_yours")
        owner = _only(owners)
        await self.store.aliases.remove(owner, found[owner], self.audience, self.provenance)
        return owner, found[owner]

    async def is_nickname(self, typed: str) -> bool:
        """Whether a member is called that here, and no fact has it as its id."""
        known = (await self.store.aliases.shown(self.audience)).values()
        is_an_id = any(fact.id == typed for fact in await self.store.facts.current(self.audience))
        return not is_an_id and any(best_matches(typed, each.nicknames, str) for each in known)

    async def member_called(self, name: str) -> Member:
        """The one member of that name. No name stands for the speaker."""
        if name.strip().casefold() in ("", *THE_SPEAKER):
            return self._speaker()
        namesakes = await members_named(self.store, self.audience, name)
        return _only([each for each in namesakes if self._may_name(each)] or namesakes)

    async def set_note(self, key: str, value: str | None) -> None:
        """Set a key of the notes to JSON, or else to plain text. None removes the key."""
        if value is not None:
            await self.store.notes.put(_checked_key(key), _as_json(value), self.provenance, self.settings[NOTES_LENGTH])
        elif not await self.store.notes.remove(_checked_key(key), self.provenance):
            raise Refusal("memory.no_such_note")

    async def change_list(self, name: str, items: Sequence[str], state: ItemState) -> str:
        """Add, tick off or remove items, and return the list's key. Removing none removes those that are ticked off."""
        tidied = (one_line(storable(each)).removeprefix(TICK) for each in items)
        distinct = list({fold_name(each): each for each in tidied if fold_name(each)}.values())
        if not distinct and (items or state is not ItemState.REMOVED):
            raise Refusal("memory.lists.no_items")
        if len(distinct) > MOST_ITEMS or any(len(each) > LONGEST_ITEM for each in distinct):
            raise Refusal("memory.lists.too_much", most=MOST_ITEMS, longest=LONGEST_ITEM)
        return await self.store.notes.change_items(
            _checked_key(name), distinct, state, self.provenance, self.settings[NOTES_LENGTH]
        )

    async def set_part(self, part: str, value: str | None) -> None:
        """Set a part of the working memory. None clears it."""
        if value is not None:
            await self.store.working_memory.save(
                _checked_key(part), value, self.provenance, self.settings[NOTES_LENGTH]
            )
        elif not await self.store.working_memory.clear(_checked_key(part), self.provenance):
            raise Refusal("memory.no_such_part")

    def _may_name(self, member: Member) -> bool:
        askers = (self.provenance.author, *self.other_askers)
        return self.role >= Role.ADMIN or all(each.id == member.id for each in askers)

    async def _is_anothers_name(self, nickname: str, member: Member) -> bool:
        """Whether it would draw to the member what is meant for someone else. An imported name may well be theirs."""
        bearers = {
            each.id for each in await self.store.members.consenting() if set(words(each.name)) >= set(words(nickname))
        }
        return member.id not in bearers and any(not each.startswith(NAME_ONLY) for each in bearers)

    def _speaker(self) -> Member:
        if self.other_askers:
            raise Refusal("memory.several_askers")
        return self.provenance.author

    async def _known_here(self) -> Sequence[Fact]:
        if self.provenance.turn_id is not None:  # a turn's audience is the conversation's already
            return await self.store.facts.current(self.audience)
        return await self.store.facts.current(await self.store.audiences.of(self.provenance.conversation_id))

    async def _changeable(self, fact_id: str) -> Fact:
        fact = find_fact(await self.store.facts.current(self.audience), fact_id)
        if not self.may_change(fact):
            raise Refusal("memory.not_yours")
        return fact

    async def _subject(self, about: str) -> Member | None:
        name, author = about.strip().removeprefix("@").casefold(), self.provenance.author
        if name in THE_GROUP:
            return None
        if name in THE_SPEAKER:
            return self._speaker()
        namesakes = await members_named(self.store, self.audience, name)
        if name == author.name.casefold() or any(each.id == author.id for each in namesakes):
            return author
        if len(namesakes) != 1:
            raise Refusal("memory.several_members" if namesakes else "memory.no_such_member")
        return namesakes[0]

    def _checked(self, text: str) -> str:
        if not (text := one_line(storable(text))):
            raise Refusal("memory.empty")
        if len(text) > self.settings[FACT_LENGTH]:
            raise Refusal("memory.too_long", length=len(text), limit=self.settings[FACT_LENGTH])
        return text


def find_fact(facts: Sequence[Fact], fact_id: str) -> Fact:
    """The fact with this id. One that may not be seen here is refused just as one that does not exist."""
    wanted = fact_id.strip(" `#()").casefold()
    if not (fact := next((fact for fact in facts if fact.id == wanted), None)):
        raise Refusal("memory.no_such_fact")
    return fact


def belongs_to(fact: Fact, member: Member) -> bool:
    return member.id in (fact.speaker.id, fact.subject and fact.subject.id)


def find_duplicate(facts: Iterable[Fact], text: str, subject: Member | None, speaker: Member) -> Fact | None:
    """A fact with the same words about the same member. With no subject, the speaker must match instead."""
    wording = _normalised_words(text)
    for fact in facts:
        about_the_same = fact.subject and fact.subject.id == subject.id if subject else fact.speaker.id == speaker.id
        if about_the_same and _normalised_words(fact.text) == wording:
            return fact
    return None


def _normalised_words(text: str) -> list[str]:
    """Drop case, and the punctuation that ends a word. Any other sign may be the point, as in -18 or C#."""
    return [word.rstrip(CLOSING_MARKS) or word for word in unicodedata.normalize("NFKC", text).casefold().split()]


def _only(members: Sequence[Member]) -> Member:
    if not members:
        raise Refusal("memory.nicknames.no_such_member")
    if len(members) > 1:
        raise Refusal("memory.nicknames.several_members", names=", ".join(plain_name(each.name) for each in members))
    return members[0]


def _checked_nickname(typed: str) -> str:
    nickname = one_line(typed).strip('"“”「」').removeprefix("@").strip()
    if len(nickname) > LONGEST_NICKNAME or not NICKNAME.fullmatch(nickname):
        raise Refusal("memory.nicknames.bad", limit=LONGEST_NICKNAME)
    if nickname.casefold() in (*THE_GROUP, *THE_SPEAKER):
        raise Refusal("memory.nicknames.reserved")
    return nickname


def _checked_key(key: str) -> str:
    if not 0 < len(key := one_line(storable(key))) <= LONGEST_KEY:
        raise Refusal("memory.bad_key", limit=LONGEST_KEY)
    return key


def _as_json(value: str) -> object:
    try:
        parsed = orjson.loads(value)
        orjson.dumps([parsed])  # it reads deeper nesting than it writes
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        return storable(value)
    # Something like 1.10, or a 30-digit number, would not come back as it was typed.
    return value if isinstance(parsed, float) and str(parsed) != value.strip() else parsed
