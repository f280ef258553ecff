"""Works out who is who in a group, where one person has several ids or an import gives only a name."""

from collections.abc import Mapping
from dataclasses import dataclass

from repositories.db.database import Transaction
from repositories.db.scope import GroupRepository
from repositories.messages.queries import SEQ_BY_PLATFORM_ID, keep_former_name
from repositories.messages.tallies import recount_votes_of
from repositories.privacy.consent import presume_addressees
from repositories.records import IMPORTED, SELF_ID, AuthorKind, Member
from repositories.search.listing_sql import BY_AUTHOR, MessageScope, MessageSearch, SearchSql
from repositories.spending.booking import hand_over_sums

NAME_ONLY = "name:"  # begins the id of an author of whom an imported file gives nothing but a name
MEMBER_COLUMNS = (
    ("messages", "author_id"),
    ("addressees", "member_id"),
    ("reactions", "member_id"),
    ("provenance", "author_id"),
    ("provenance_sources", "author_id"),
    ("facts", "subject_id"),
    ("facts", "speaker_id"),
    ("retirements", "member_id"),
    ("documents", "uploader_id"),
    ("model_keys", "member_id"),
    ("plugin_data", "member_id"),
    ("message_recaps", "editor_id"),
    ("swipes", "editor_id"),
    ("redos", "member_id"),
    ("turns", "director_id"),
    ("name_ties", "member_id"),
    ("nicknames", "member_id"),
    ("schedules", "recipient_id"),
    ("former_names", "member_id"),
    ("scenes", "named_by"),
    ("access_rules", "subject_id"),
    ("spotlights", "member_id"),
    ("player_characters", "member_id"),
    ("cooldowns", "subject_id"),
    ("charges", "member_id"),
    ("dashboard_sessions", "member_id"),
)
# Of a message `m`: it was said before :member was erased or opted in, or since they opted out.
UNWANTED = """EXISTS (SELECT 1 FROM members w WHERE w.group_id = :group AND w.id = :member
                      AND (m.sent_at <= w.erased_at OR m.sent_at < w.opted_in_at
                           OR (w.opted_out = 1 AND m.sent_at >= w.opted_at)))"""
TIED_MESSAGES = "messages WHERE group_id = :group AND tied_name_id = :name AND author_id = :member"


@dataclass(frozen=True, slots=True)
class AuthorSummary:
    """An author, with the count and time span of their messages."""

    id: str
    name: str
    messages: int
    first: int
    last: int

    @property
    def member(self) -> Member:
        return Member(self.id, self.name)


@dataclass(frozen=True, slots=True)
class TiedName:
    """An imported name, and the member who was given its messages."""

    name: AuthorSummary
    member: Member


class IdentityRepository(GroupRepository):
    """Links imported names to members, and merges the ids of one person."""

    async def author_of(self, conversation_id: str, platform_id: str) -> str | None:
        """Return the id of a message's author, even if they have opted out."""
        rows = await self._db.fetch(
            f"SELECT author_id FROM messages WHERE seq IN ({SEQ_BY_PLATFORM_ID})",
            conversation=conversation_id,
            id=platform_id,
        )
        return rows[0][0] if rows else None

    async def erasure_that_missed(self, erased_id: str, other_id: str) -> int | None:
        """When a person had themselves erased under one id, if by then they had said something under the other."""
        rows = await self._db.fetch(
            """SELECT erased_at FROM members WHERE group_id = :group AND id = :erased AND EXISTS (
                   SELECT 1 FROM messages WHERE group_id = :group AND sent_at <= erased_at AND author_id = :other)""",
            erased=erased_id,
            other=other_id,
        )
        return rows[0][0] if rows else None

    async def people(self) -> list[Member]:
        """Return all human members, also those who opted out and those who were erased, whose names are empty."""
        sql = "SELECT id, name FROM members WHERE group_id = :group AND kind = :person ORDER BY name, id"
        return [Member(*row) for row in await self._db.fetch(sql, person=AuthorKind.PERSON)]

    async def unlinked_authors(self, scope: MessageScope | None = None) -> list[AuthorSummary]:
        """Return the imported names that still have messages, or any in the scope, the one with the most first."""
        is_shown, params = self._within(scope)
        rows = await self._db.fetch(
            f"""SELECT a.id, a.name, said.messages, said.earliest, said.latest FROM members a JOIN (
                    SELECT author_id, COUNT(*) AS messages, MIN(sent_at) AS earliest, MAX(sent_at) AS latest
                    FROM messages m WHERE group_id = :group AND {BY_AUTHOR} AND {is_shown}
                    AND author_id IN (SELECT id FROM members WHERE group_id = :group AND id LIKE :prefix)
                    GROUP BY author_id
                ) said ON said.author_id = a.id WHERE a.group_id = :group ORDER BY 3 DESC, 2""",
            prefix=f"{NAME_ONLY}%",
            **params,
        )
        return [AuthorSummary(*row) for row in rows]

    async def tied_names(self, scope: MessageScope | None = None) -> list[TiedName]:
        """Return the ties that can be undone. Undoing that of a member who opted out would show their words."""
        is_shown, params = self._within(scope)
        rows = await self._db.fetch(
            f"""SELECT t.name_id, MAX(m.tied_name), COUNT(*), MIN(m.sent_at), MAX(m.sent_at), a.id, a.name
                FROM name_ties t JOIN members a ON a.group_id = t.group_id AND a.id = t.member_id
                JOIN messages m ON m.group_id = t.group_id AND m.tied_name_id = t.name_id AND m.author_id = a.id
                WHERE t.group_id = :group AND a.opted_out = 0 AND a.name <> '' AND m.tied_name <> '' AND {is_shown}
                GROUP BY t.name_id, a.id, a.name ORDER BY 2, 1""",
            **params,
        )
        return [TiedName(AuthorSummary(*row[:-2]), Member(*row[-2:])) for row in rows]

    async def name_links(self) -> dict[str, Member]:
        """Return the member that each linked name stands for, by the id that an import gives the name."""
        rows = await self._db.fetch(
            """SELECT t.name_id, a.id, a.name FROM name_ties t
               JOIN members a ON a.group_id = t.group_id AND a.id = t.member_id WHERE t.group_id = :group"""
        )
        return {name_id: Member(member_id, name) for name_id, member_id, name in rows}

    async def count_unwanted(self, name_id: str, member_id: str) -> int:
        """How many of a name's messages the member's erasure or opt-out would have kept out."""
        sql = f"SELECT COUNT(*) FROM messages m WHERE m.group_id = :group AND m.author_id = :name AND {UNWANTED}"
        [(count,)] = await self._db.fetch(sql, name=name_id, member=member_id)
        return int(count)

    async def link_name(self, name_id: str, member: Member) -> None:
        """Give the member the name's messages, but for the unwanted ones, which stay with the name to be erased."""

        async def work(tx: Transaction) -> None:
            for sql in (
                """INSERT INTO members (group_id, id, name, named_at, kind)
                   SELECT group_id, :member, name, 0, kind FROM members WHERE group_id = :group AND id = :name
                   ON CONFLICT DO NOTHING""",
                """INSERT INTO name_ties (group_id, name_id, member_id) VALUES (:group, :name, :member)
                   ON CONFLICT (group_id, name_id) DO UPDATE SET member_id = :member""",
                f"""UPDATE messages AS m SET author_id = :member, tied_name_id = COALESCE(tied_name_id, :name),
                        tied_name = COALESCE(
                            tied_name, (SELECT name FROM members WHERE group_id = :group AND id = :name))
                    WHERE m.group_id = :group AND m.author_id = :name AND NOT {UNWANTED}""",
            ):
                await tx.execute(sql, name=name_id, member=member.id)
            await presume_addressees(tx)

        await self._db.write_cached(work)

    async def unlink_name(self, tied: TiedName) -> None:
        """Give a name its messages back. It takes over the member's erasure, so that no import undoes that."""
        params = {"name": tied.name.id, "member": tied.member.id}

        async def work(tx: Transaction) -> None:
            if not await tx.execute(
                """DELETE FROM name_ties WHERE group_id = :group AND name_id = :name AND member_id IN (
                       SELECT id FROM members WHERE group_id = :group AND id = :member AND opted_out = 0)""",
                **params,
            ):
                return
            for sql in (
                """INSERT INTO members (group_id, id, name, named_at, kind, erased_at, opted_in_at)
                   SELECT group_id, :name, :spelt, 0, kind, erased_at, opted_in_at FROM members
                   WHERE group_id = :group AND id = :member ON CONFLICT (group_id, id) DO UPDATE SET name = :spelt""",
                "DELETE FROM former_names WHERE group_id = :group AND member_id = :member AND name = :spelt",
            ):
                await tx.execute(sql, spelt=tied.name.name, **params)
            for sql in (
                f"""UPDATE provenance_sources SET author_id = :name
                    WHERE group_id = :group AND author_id = :member
                    AND message_seq IN (SELECT seq FROM {TIED_MESSAGES})""",
                # Whom the imported replies were for is presumed again below.
                f"""DELETE FROM addressees WHERE group_id = :group AND member_id = :member AND message_seq IN (
                        SELECT seq FROM messages WHERE group_id = :group AND author_id = '{SELF_ID}'
                        AND rule = '{IMPORTED}'
                        AND conversation_id IN (SELECT conversation_id FROM {TIED_MESSAGES}))""",
                f"""UPDATE messages SET author_id = :name, tied_name_id = NULL, tied_name = NULL
                    WHERE seq IN (SELECT seq FROM {TIED_MESSAGES})""",
            ):
                await tx.execute(sql, **params)
            await presume_addressees(tx)

        await self._db.write_cached(work)

    async def retire_name(self, name_id: str, member_id: str, now: int) -> None:
        """Like `merge`, but the member's own name and privacy choices stay, and the name becomes a former one."""

        async def work(tx: Transaction) -> None:
            for (name,) in await tx.fetch(
                """SELECT imported.name FROM members imported JOIN members m ON m.group_id = imported.group_id
                   WHERE m.group_id = :group AND imported.id = :name AND m.id = :member
                   AND m.opted_out = 0 AND m.name NOT IN ('', imported.name)""",
                name=name_id,
                member=member_id,
            ):
                await keep_former_name(tx, member_id, name, now)
            await _hand_over(tx, name_id, member_id)

        await self._db.write_cached(work)

    async def merge(self, earlier_id: str, member_id: str) -> None:
        """Give a member all that is kept under their earlier id. Of two privacy choices, the stricter holds."""

        async def work(tx: Transaction) -> None:
            await tx.execute(
                f"""INSERT INTO members (group_id, id, name, named_at, kind, opted_out, opted_at, opted_in_at,
                                         erased_at, zone, zone_set_at, language, language_set_at)
                   SELECT group_id, :member, name, named_at, kind, opted_out, opted_at, opted_in_at, erased_at,
                          zone, zone_set_at, language, language_set_at
                   FROM members WHERE group_id = :group AND id = :earlier
                   ON CONFLICT (group_id, id) DO UPDATE SET
                       name = CASE WHEN excluded.named_at > members.named_at THEN excluded.name ELSE members.name END,
                       zone = COALESCE(members.zone, excluded.zone),
                       zone_set_at = CASE WHEN members.zone IS NULL
                                          THEN excluded.zone_set_at ELSE members.zone_set_at END,
                       language = COALESCE(members.language, excluded.language),
                       language_set_at = CASE WHEN members.language IS NULL
                                              THEN excluded.language_set_at ELSE members.language_set_at END,
                       opted_out = CASE WHEN excluded.opted_out = 1 THEN 1 ELSE members.opted_out END,
                       {_later("opted_at")}, {_later("opted_in_at")}, {_later("erased_at")}""",
                member=member_id,
                earlier=earlier_id,
            )
            await _hand_over(tx, earlier_id, member_id)

        await self._db.write_cached(work)

    def _within(self, scope: MessageScope | None) -> tuple[str, Mapping[str, object]]:
        """SQL that holds for the messages `m` in the scope, or without one for all, and its parameters."""
        if not scope:
            return "1 = 1", {}
        sql = SearchSql(MessageSearch(scope), self._db.dialect)
        return sql.filters, sql.params


def _later(column: str) -> str:
    return f"{column} = CASE WHEN excluded.{column} > members.{column} THEN excluded.{column} ELSE members.{column} END"


async def _hand_over(tx: Transaction, earlier_id: str, member_id: str) -> None:
    both_may_have = (
        ("addressees", "message_seq"),
        ("reactions", "message_seq"),
        ("former_names", "name"),
        ("player_characters", "set_at"),
    )
    for table, key in both_may_have:
        await tx.execute(
            f"""DELETE FROM {table} WHERE group_id = :group AND member_id = :earlier
                AND {key} IN (SELECT {key} FROM {table} WHERE group_id = :group AND member_id = :member)""",
            member=member_id,
            earlier=earlier_id,
        )
    for table, column in MEMBER_COLUMNS:
        await tx.execute(
            f"UPDATE {table} SET {column} = :member WHERE group_id = :group AND {column} = :earlier",
            member=member_id,
            earlier=earlier_id,
        )
    await hand_over_sums(tx, earlier_id, member_id)
    await tx.execute("DELETE FROM members WHERE group_id = :group AND id = :earlier", earlier=earlier_id)
    await recount_votes_of(tx, member_id)
