"""Stores the characters that members play in a conversation, and those that they played before."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from locales import Refusal
from repositories.db.database import Transaction
from repositories.db.scope import GroupRepository
from repositories.groups.conversations import ConversationRepository
from repositories.messages.queries import HERE, register_author
from repositories.records import Member, Message

MOST_CHANGES = 200  # that are kept of one member in one conversation
THEIRS = f"{HERE} AND member_id = :member"


class PlayerCharacter(NamedTuple):
    """Whom a member plays in a conversation from `set_at` on. Without a name, they are themselves again."""

    member: Member
    conversation_id: str
    set_at: int
    name: str
    description: str = ""


CharactersByMember = Mapping[str, Sequence[PlayerCharacter]]  # each member's newest first


@dataclass(frozen=True)
class Cast:
    """The player characters of one conversation over time. It knows none of any other, except a thread's channel."""

    places: Mapping[str, CharactersByMember] = field(default_factory=dict)  # the conversation, and then its channel

    @property
    def playing(self) -> list[PlayerCharacter]:
        """The present characters, in an order that does not change."""
        member_ids = sorted({member_id for place in self.places.values() for member_id in place})
        return list(filter(None, map(self.of, member_ids)))

    def of(self, member_id: str, at: int | None = None) -> PlayerCharacter | None:
        """A member's character now, or at that time."""
        return next(filter(None, (_in_force(place, member_id, at) for place in self.places.values())), None)

    def speaking(self, message: Message) -> PlayerCharacter | None:
        """The character as whom a message was written."""
        if message.conversation_id == next(iter(self.places), None):
            return self.of(message.author.id, message.sent_at)
        return _in_force(self.places.get(message.conversation_id, {}), message.author.id, message.sent_at)


class PlayerCharacterRepository(GroupRepository):
    """Sets, ends and deletes members' characters. Those of a member who has opted out are not shown."""

    async def cast(self, conversation_id: str) -> Cast:
        everywhere = await self._db.cached("player_characters", self._load)
        if not everywhere or not (conversation := await ConversationRepository(self._db).get(conversation_id)):
            return Cast()
        return Cast({key: everywhere.get(key, {}) for key in (conversation.id, conversation.follows_id) if key})

    async def put(self, character: PlayerCharacter) -> None:
        """Begin a character, or end one. Raises `Refusal` if the member has opted out."""
        member, conversation_id, set_at, name, description = character
        theirs = {"conversation": conversation_id, "member": member.id}
        newest = f"FROM player_characters WHERE {THEIRS} ORDER BY set_at DESC LIMIT"

        async def work(tx: Transaction) -> None:
            if name and await register_author(tx, member, set_at):
                raise Refusal("memory.opted_out")
            since = set_at
            for last_name, last_at in await tx.fetch(f"SELECT name, set_at {newest} 1", **theirs):
                since = last_at if last_name == name else max(set_at, last_at + 1)
            await tx.execute(f"UPDATE player_characters SET description = '' WHERE {THEIRS}", **theirs)
            await tx.execute(
                """INSERT INTO player_characters (group_id, conversation_id, member_id, set_at, name, description)
                   VALUES (:group, :conversation, :member, :since, :name, :description)
                   ON CONFLICT (group_id, conversation_id, member_id, set_at)
                   DO UPDATE SET description = :description""",
                since=since,
                name=name,
                description=description,
                **theirs,
            )
            kept = f"SELECT set_at {newest} {MOST_CHANGES}"
            await tx.execute(f"DELETE FROM player_characters WHERE {THEIRS} AND set_at NOT IN ({kept})", **theirs)

        await self._db.write_cached(work)

    async def delete(self, conversation_id: str, member_id: str) -> bool:
        """Delete all the characters that a member has had in a conversation. Return whether there were any."""
        sql = f"DELETE FROM player_characters WHERE {THEIRS}"
        return bool(
            await self._db.write_cached(lambda tx: tx.execute(sql, conversation=conversation_id, member=member_id))
        )

    async def _load(self) -> Mapping[str, CharactersByMember]:
        rows = await self._db.fetch(
            """SELECT m.id, m.name, c.conversation_id, c.set_at, c.name, c.description FROM player_characters c
               JOIN members m ON m.group_id = c.group_id AND m.id = c.member_id AND m.opted_out = 0
               WHERE c.group_id = :group ORDER BY c.set_at DESC"""
        )
        found: dict[str, dict[str, list[PlayerCharacter]]] = {}
        for member_id, member_name, *rest in rows:
            character = PlayerCharacter(Member(member_id, member_name), *rest)
            found.setdefault(character.conversation_id, {}).setdefault(member_id, []).append(character)
        return found


def _in_force(place: CharactersByMember, member_id: str, at: int | None) -> PlayerCharacter | None:
    latest = next((each for each in place.get(member_id, ()) if at is None or each.set_at <= at), None)
    return latest if latest and latest.name else None
