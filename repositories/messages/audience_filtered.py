"""Reads messages in order, for an audience other than their conversation's own readers."""

from collections.abc import Collection
from dataclasses import dataclass

from repositories.audience.predicate import Audience, visible
from repositories.db.dialect import as_entries
from repositories.db.scope import GroupRepository
from repositories.memory.story import TimelineStretch
from repositories.messages.queries import HERE, SELECT_MESSAGES, to_message
from repositories.records import DIGEST, AuthorKind, Message, TimelinePosition

IS_NEWS = f"a.kind <> '{AuthorKind.SYSTEM}' AND m.rule <> '{DIGEST}'"  # a digest only repeats other messages


@dataclass(frozen=True, slots=True)
class HistoryRange:
    """The messages between two positions that an audience may see, in some conversations or in all."""

    audience: Audience
    after: TimelinePosition
    before: TimelinePosition
    conversation_ids: Collection[str] | None = None
    inside: frozenset[str] = frozenset()  # conversations of which the audience also sees what is kept from outsiders

    @classmethod
    def of_times(
        cls, audience: Audience, start: int, end: int, conversation_ids: Collection[str] | None = None
    ) -> "HistoryRange":
        """Return the range between two times, which includes `start` and excludes `end`."""
        return cls(audience, TimelinePosition(start, 0), TimelinePosition(end, 0), conversation_ids)


class AudienceFilteredMessageRepository(GroupRepository):
    """Pages through the messages that an outside audience may see, and finds the recaps that it may not."""

    async def page(
        self, conversation_id: str, audience: Audience, before: TimelinePosition, limit: int
    ) -> list[Message]:
        """Return the visible messages before a position, newest first."""
        rows = await self._db.fetch(
            f"""{SELECT_MESSAGES} WHERE m.{HERE} AND (m.sent_at, m.seq) < (:sent_at, :seq) AND {visible("m")}
                ORDER BY m.sent_at DESC, m.seq DESC LIMIT :limit""",
            conversation=conversation_id,
            limit=limit,
            **before._asdict(),
            **audience.params,
        )
        return [to_message(row) for row in rows]

    async def within(self, wanted: HistoryRange, limit: int, *, latest: bool = False) -> list[Message]:
        """Return the first or the latest messages of a range, oldest first. It skips scheduled notes and digests."""
        ids, order = wanted.conversation_ids, "DESC" if latest else "ASC"
        keys = f"(SELECT entry.key FROM {self._db.dialect.entries})".format
        is_shown = (
            f"(m.conversation_id || '' IN {keys(':inside')} OR {visible('m')})" if wanted.inside else visible("m")
        )
        if ids is None:
            there = "1 = 1"
        elif len(ids) == 1:  # its index gives the order
            there = "m.conversation_id = :conversation"
        else:
            there = f"m.conversation_id IN {keys(':conversations')}"
        rows = await self._db.fetch(
            f"""{SELECT_MESSAGES} WHERE m.group_id = :group AND {there} AND m.sent_at BETWEEN :after_at AND :before_at
                AND (m.sent_at, m.seq) > (:after_at, :after_seq) AND (m.sent_at, m.seq) < (:before_at, :before_seq)
                AND m.seq <= :horizon AND {IS_NEWS} AND {is_shown}
                ORDER BY m.sent_at {order}, m.seq {order} LIMIT :limit""",
            conversation=next(iter(ids or ()), ""),
            conversations=as_entries(dict.fromkeys(ids or (), "")),
            inside=as_entries(dict.fromkeys(wanted.inside, "")),
            after_at=wanted.after.sent_at,
            after_seq=wanted.after.seq,
            before_at=wanted.before.sent_at,
            before_seq=wanted.before.seq,
            limit=limit,
            **wanted.audience.params,
        )
        return [to_message(row) for row in (reversed(rows) if latest else rows)]

    async def withheld_stretches(self, conversation_id: str, audience: Audience) -> list[TimelineStretch]:
        """Return the stretches whose recap the audience may not see. An overlapping recap may repeat it."""
        rows = await self._db.fetch(
            f"""SELECT after_at, after_seq, through_at, through_seq
                FROM recaps r JOIN provenance p ON p.seq = r.provenance_seq
                WHERE r.group_id = :group AND r.conversation_id = :conversation
                AND NOT {visible("p", keeps_access=True)}""",
            conversation=conversation_id,
            **audience.params,
        )
        return [TimelineStretch.of(*row) for row in rows]
