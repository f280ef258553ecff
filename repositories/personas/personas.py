"""Stores a group's personas, with their cards and avatars."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import orjson

from locales import Refusal
from repositories.db.database import Row, Transaction
from repositories.db.scope import GroupScopedDatabase
from repositories.files import GroupFiles
from repositories.memory.story import IN_STRETCH, TimelineStretch
from repositories.messages.queries import HERE
from repositories.names import fold_name, only_match
from repositories.records import DEFAULT_PERSONA, SELF_ID, AuthorKind, Member

FOLDER = "avatars"
TEXTS = ("name", "prompt", "post_history", "image_tags", "avatar_url")
LISTS = ("attributes", "sample_dialogues", "trigger_words", "greetings")
THIS_PERSONA = "group_id = :group AND id = :id"
REMOVALS = (
    """DELETE FROM provenance WHERE seq IN (
           SELECT provenance_seq FROM facts WHERE group_id = :group AND known_to = :id
           UNION SELECT provenance_seq FROM conditioning WHERE group_id = :group AND persona_id = :id)""",
    "UPDATE lorebooks SET persona_id = NULL, is_enabled = 0 WHERE group_id = :group AND persona_id = :id",
    "DELETE FROM spotlights WHERE group_id = :group AND persona_id = :id",
    "DELETE FROM access_rules WHERE group_id = :group AND feature = 'persona:' || :id",
    f"DELETE FROM personas WHERE {THIS_PERSONA}",
)
Card = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Persona:
    """A character that the bot can speak as: its name, prompt, examples and picture."""

    name: str
    prompt: str = ""
    post_history: str = ""  # instructions that follow the conversation
    image_tags: str = ""
    avatar_url: str = ""
    attributes: tuple[str, ...] = ()
    sample_dialogues: tuple[str, ...] = ()
    trigger_words: tuple[str, ...] = ()
    greetings: tuple[str, ...] = ()
    id: str = ""  # empty until it is saved
    avatar_id: str | None = None  # of its stored picture

    @property
    def author(self) -> Member:
        """The member under which its messages are stored."""
        return Member(SELF_ID, self.name, AuthorKind.SELF, None if self.id == DEFAULT_PERSONA else self.id)


class PersonaRepository:
    """Saves, finds and removes a group's personas, and tells which of them wrote a message."""

    def __init__(self, scope: GroupScopedDatabase, files: GroupFiles) -> None:
        self._db, self._files = scope, files

    async def all(self) -> Sequence[Persona]:
        """Return the personas, sorted by name."""
        return await self._db.cached("personas", lambda: self._db.read(_load))

    async def named(self, name: str) -> Persona | None:
        return only_match(name, await self.all(), lambda each: each.name)

    async def card(self, persona_id: str) -> Card:
        """The other fields of the card that it came from. They can be large, so no `Persona` holds them."""
        sql = f"SELECT card FROM personas WHERE {THIS_PERSONA}"
        rows = await self._db.cached(("card", persona_id), lambda: self._db.fetch(sql, id=persona_id))
        return dict(orjson.loads(rows[0][0])) if rows else {}

    async def avatar(self, persona: Persona) -> bytes | None:
        """Return the persona's stored picture as a PNG."""
        return await self._files.read(FOLDER, persona.avatar_id) if persona.avatar_id else None

    async def author_of(self, conversation_id: str, platform_id: str) -> str | None:
        """The id of the persona that wrote this message, or is still writing it."""
        for (persona_id,) in await self._db.fetch(
            f"""SELECT persona_id FROM messages WHERE {HERE} AND platform_id = :id AND author_id = :bot
                UNION SELECT persona_id FROM turns
                WHERE id = (SELECT turn_id FROM reply_parts WHERE {HERE} AND platform_id = :id)""",
            conversation=conversation_id,
            id=platform_id,
            bot=SELF_ID,
        ):
            return persona_id or DEFAULT_PERSONA
        return None

    async def spoke_in(
        self, persona_id: str, conversation_id: str, stretches: Sequence[TimelineStretch]
    ) -> list[TimelineStretch]:
        is_theirs = (
            "m.author_id = :bot AND m.persona_id IS NULL" if persona_id == DEFAULT_PERSONA else "m.persona_id = :id"
        )
        sql = f"SELECT 1 FROM messages m WHERE {HERE} AND {is_theirs} AND {IN_STRETCH} AND m.hidden_by IS NULL LIMIT 1"
        params = {"conversation": conversation_id, "id": persona_id, "bot": SELF_ID}

        async def work(tx: Transaction) -> list[TimelineStretch]:
            return [each for each in stretches if await tx.fetch(sql, **params, **each.params)]

        return await self._db.read(work)

    async def put(self, persona: Persona, most: int, avatar: bytes | None = None) -> Persona:
        """Add it, or change the one with its id. Raises `Refusal` if the name is taken, or there are `most` others.

        It keeps the card that it was imported from. Without an `avatar` it keeps its own, unless `avatar_id` is None.
        """
        persona_id = persona.id or secrets.token_hex(4)
        new_avatar = secrets.token_hex(8) if avatar else None
        columns = {name: getattr(persona, name) for name in TEXTS}
        columns |= {name: _json(getattr(persona, name)) for name in LISTS}

        async def work(tx: Transaction) -> tuple[Persona, list[str]]:
            names = {each.id: each.name for each in await _load(tx)}
            if names.pop(persona_id, None) is None and persona.id:
                raise Refusal("personas.unknown", name=persona.name)
            if fold_name(persona.name) in map(fold_name, names.values()):
                raise Refusal("personas.name_taken", name=persona.name)
            if len(names) >= most and not persona.id:
                raise Refusal("personas.too_many", most=most)
            await tx.execute(
                f"""INSERT INTO personas (group_id, id, card, {", ".join(columns)})
                    VALUES (:group, :id, '{{}}', :{", :".join(columns)})
                    ON CONFLICT (group_id, id) DO UPDATE SET {", ".join(f"{name} = :{name}" for name in columns)}""",
                id=persona_id,
                **columns,
            )
            unused = await _drop_avatar(tx, persona_id) if new_avatar or not persona.avatar_id else []
            if avatar:
                await tx.execute(
                    "INSERT INTO persona_avatars (group_id, persona_id, id, size) VALUES (:group, :owner, :id, :size)",
                    owner=persona_id,
                    id=new_avatar,
                    size=len(avatar),
                )
            return next(each for each in await _load(tx) if each.id == persona_id), unused

        if avatar and new_avatar:
            await self._files.write(FOLDER, new_avatar, avatar)
        try:
            saved, unused = await self._db.write_cached(work)
        except Refusal:
            await self._remove_files([new_avatar] if new_avatar else [])
            raise
        await self._remove_files(unused)
        return saved

    async def remove(self, persona_id: str) -> None:
        """Delete a persona and the facts that only it knew. Its messages stay, and its lorebooks are disabled."""

        async def work(tx: Transaction) -> list[str]:
            unused = await _drop_avatar(tx, persona_id)
            for sql in REMOVALS:
                await tx.execute(sql, id=persona_id)
            return unused

        await self._remove_files(await self._db.write_cached(work))

    async def _remove_files(self, names: Sequence[str]) -> None:
        for name in names:
            await self._files.remove(FOLDER, name)


async def _load(tx: Transaction) -> list[Persona]:
    rows = await tx.fetch(
        f"""SELECT p.id, a.id, {", ".join(TEXTS + LISTS)} FROM personas p
            LEFT JOIN persona_avatars a ON a.group_id = p.group_id AND a.persona_id = p.id WHERE p.group_id = :group"""
    )
    return sorted(map(_to_persona, rows), key=lambda persona: persona.name.casefold())


def _to_persona(row: Row) -> Persona:
    persona_id, avatar_id, *values = row
    fields = dict(zip(TEXTS + LISTS, values, strict=True))
    fields |= {name: tuple(orjson.loads(fields[name])) for name in LISTS}
    return Persona(**fields, id=persona_id, avatar_id=avatar_id)


async def _drop_avatar(tx: Transaction, persona_id: str) -> list[str]:
    sql = "DELETE FROM persona_avatars WHERE group_id = :group AND persona_id = :persona RETURNING id"
    return [name for (name,) in await tx.fetch(sql, persona=persona_id)]


def _json(value: object) -> str:
    return orjson.dumps(value).decode()
