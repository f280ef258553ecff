"""`/catchup` tells a member in private what they have missed in the conversations that they can read."""

import re
from collections import Counter
from dataclasses import replace
from zoneinfo import ZoneInfo

from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import command
from bot.core.clock import DAY, to_datetime
from bot.core.prompt import clip
from bot.core.timeparse.past import parse_past_time
from bot.core.transcript import one_line, plain_name
from bot.services.catchup import FEW_MESSAGES, CatchupSection
from bot.services.reminders import zone_of
from locales import Refusal
from repositories.records import Message

QUOTE_TOKENS = 50
MOST_SPEAKERS, MOST_MENTIONS = 4, 3


@command("catchup", is_paid=True)
async def catch_up(call: Call, since: str = "") -> Reply:
    room, texts = call.room, call.texts
    zone = await zone_of(room, call.caller.member)
    start, reason = await _start(call, since, zone)
    audience = replace(await call.audience(), is_visiting=True)
    report = await call.services.catchup.report(call.room_in_own_language, call.caller.member, audience, start)
    when = texts(f"commands.catchup.since.{reason}", moment=to_datetime(start, zone))
    if not report.sections:
        return Reply(texts("commands.catchup.nothing", when=when))
    parts = [texts("commands.catchup.heading", when=when)]
    parts += ["\n".join(await _describe(call, section)) for section in report.sections]
    if report.left_out:
        parts.append(texts("commands.catchup.left_out", count=report.left_out))
    return Reply("\n\n".join(parts))


async def _start(call: Call, typed: str, zone: ZoneInfo) -> tuple[int, str]:
    if typed:
        if (given := parse_past_time(typed, call.caller.at, zone)) is None:
            raise Refusal("commands.catchup.bad_time")
        return given, "given"
    last_spoke = await call.room.store.missed_messages.last_spoke(call.caller.member)
    return (last_spoke, "last_spoke") if last_spoke else (call.caller.at - DAY, "given")


async def _describe(call: Call, section: CatchupSection) -> list[str]:
    texts, stretch, digest = call.texts, section.stretch, section.digest
    speakers = Counter(plain_name(message.author.name) for message in stretch.latest).most_common()
    names = ", ".join([name for name, _ in speakers[:MOST_SPEAKERS]] + ["…"] * (len(speakers) > MOST_SPEAKERS))
    heading = texts(
        "commands.catchup.section", name=plain_name(section.conversation.name), count=stretch.count, names=names
    )
    lines = [await _linked(call, heading, stretch.first)]
    if digest and len(digest.covered) < stretch.count:
        lines.append(texts("commands.catchup.only_latest", count=len(digest.covered)))
    if digest:
        lines += [await _linked(call, f"- {point.text}", point.source) for point in digest.points]
    elif stretch.count > FEW_MESSAGES:
        lines.append(texts("commands.catchup.no_summary"))
    quoted = {
        *_mentions_of_caller(call, stretch.latest)[-MOST_MENTIONS:],
        *(() if digest else stretch.latest[-FEW_MESSAGES:]),
    }
    for message in sorted(quoted, key=lambda each: each.position):
        text = one_line(clip(message.text, QUOTE_TOKENS))
        quote = texts("commands.catchup.quote", name=plain_name(message.author.name), text=text)
        lines.append(await _linked(call, quote, message))
    return lines


def _mentions_of_caller(call: Call, messages: tuple[Message, ...]) -> list[Message]:
    """The messages in which others mention the caller. They are quoted, since a summary may drop them."""
    member = call.caller.member
    mention = re.compile(rf"@{re.escape(member.name)}(?!\w)", re.IGNORECASE)
    return [message for message in messages if message.author.id != member.id and mention.search(message.text)]


async def _linked(call: Call, line: str, message: Message | None) -> str:
    link = message and await call.services.rooms.link(call.room, message.conversation_id, message.platform_id)
    return call.texts("commands.catchup.linked", line=line, link=link) if link else line


COMMANDS = (catch_up,)
