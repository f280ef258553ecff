"""Renders a report of what was said, with links to the messages, for `/catchup` and for digests."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal
from zoneinfo import ZoneInfo

from bot.chat.rooms import Room, RoomService
from bot.core.clock import DAY, to_datetime
from bot.core.prompt import clip
from bot.core.transcript import one_line, plain_name
from bot.memory.periods.outline import FEW_MESSAGES
from bot.services.catchup import CatchupReport, CatchupSection
from locales import Texts
from repositories.records import Member, Message

QUOTE_TOKENS = 50
MOST_SPEAKERS, MOST_MENTIONS = 4, 3


@dataclass(frozen=True)
class CatchupRenderer:
    """Turns a `CatchupReport` into Markdown for the readers of a room, or for one of them."""

    room: Room
    rooms: RoomService
    texts: Texts
    zone: ZoneInfo
    wording: Literal["commands.catchup", "digest"]  # of the texts that say how to get more
    reader: Member | None = None

    async def render(self, heading: str, report: CatchupReport, most_points: int, most_named: int) -> str:
        """Give `most_points` of each section, and name `most_named` of the conversations that have none."""
        parts = [heading, *["\n".join(await self._describe(section, most_points)) for section in report.sections]]
        if report.left_out:
            names = _listed([plain_name(each.name) for each in report.left_out], most_named)
            parts.append(self.texts(f"{self.wording}.left_out", count=len(report.left_out), names=names))
        return "\n\n".join(parts)

    async def _describe(self, section: CatchupSection, most_points: int) -> list[str]:
        texts, messages = self.texts, section.messages
        speakers = Counter(plain_name(message.author.name) for message in messages).most_common()
        names = _listed([name for name, _ in speakers], MOST_SPEAKERS)
        heading = texts(
            "commands.catchup.section", name=plain_name(section.conversation.name), count=section.count, names=names
        )
        lines = [await self._linked(heading, messages[0] if messages else None)]
        if section.points and section.count - section.summarised > FEW_MESSAGES:
            lines.append(texts(f"{self.wording}.partly", count=section.summarised))
        elif not section.points and (section.count > FEW_MESSAGES or not messages):
            lines.append(texts("commands.catchup.no_summary"))
        for point in sorted(section.points[:most_points], key=lambda each: (each.source or messages[-1]).position):
            line = f"- {point.text}"
            if point.source and messages[-1].sent_at - messages[0].sent_at > DAY:
                moment = to_datetime(point.source.sent_at, self.zone)
                line = texts("commands.catchup.dated", moment=moment, text=point.text)
            lines.append(await self._linked(line, point.source))
        quoted = {*self._mentions_of_reader(messages)[-MOST_MENTIONS:], *section.others[-FEW_MESSAGES:]}
        for message in sorted(quoted, key=lambda each: each.position):
            text = one_line(clip(message.text, QUOTE_TOKENS))
            quote = texts("commands.catchup.quote", name=plain_name(message.author.name), text=text)
            lines.append(await self._linked(quote, message))
        return lines

    def _mentions_of_reader(self, messages: Sequence[Message]) -> list[Message]:
        """The messages in which others mention the reader. They are quoted, since a summary may drop them."""
        if not (member := self.reader):
            return []
        mention = re.compile(rf"@{re.escape(member.name)}(?!\w)", re.IGNORECASE)
        return [message for message in messages if message.author.id != member.id and mention.search(message.text)]

    async def _linked(self, line: str, message: Message | None) -> str:
        link = message and await self.rooms.link(self.room, message.conversation_id, message.platform_id)
        return self.texts("commands.catchup.linked", line=line, link=link) if link else line


def _listed(names: Sequence[str], most: int) -> str:
    return ", ".join([*names[:most], *["…"] * (len(names) > most)])
