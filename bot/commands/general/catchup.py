"""`/catchup` tells a member in private what they have missed in the conversations that they can read."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated
from zoneinfo import ZoneInfo

from bot.chat.context.filters import conversations_named
from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import Autocomplete, OptionSuggestion, command
from bot.core.clock import DAY, to_datetime
from bot.core.prompt import clip
from bot.core.timeparse.past import parse_past_time
from bot.core.transcript import one_line, plain_name
from bot.memory.periods.outline import FEW_MESSAGES
from bot.services.catchup import CatchupSection
from bot.services.reminders import zone_of
from locales import Refusal
from repositories.audience.predicate import Audience
from repositories.names import is_in_name
from repositories.records import Message

CHANNEL_AT_THE_END = re.compile(r"<?#.+")  # as in `/catchup 3 days #plans`
QUOTE_TOKENS = 50
MOST_SPEAKERS, MOST_MENTIONS, MOST_NAMED = 4, 3, 100
POINTS_IN_ALL, FEWEST_POINTS = 40, 3  # the latter for each conversation


async def _channels(call: Call, typed: Mapping[str, str]) -> list[OptionSuggestion]:
    conversations = call.room.store.conversations
    ids = await conversations.readable_by(await _audience(call))
    names = dict.fromkeys(each.name for each in await conversations.all() if each.id in ids)
    return [OptionSuggestion(name, name) for name in names if is_in_name(typed["channel"].lstrip("#"), name)]


@command("catchup", is_paid=True)
async def catch_up(call: Call, since: str = "", channel: Annotated[str, Autocomplete(_channels)] = "") -> Reply:
    room, texts, audience = call.room, call.texts, await _audience(call)
    if not channel and (typed := CHANNEL_AT_THE_END.search(since)):
        since, channel = since[: typed.start()].strip(), typed[0]
    zone = await zone_of(room, call.caller.member)
    start, reason = await _start(call, since, zone)
    only = [each.id for each in await conversations_named(room, channel, audience)] if channel else []
    seen_until = start - 1 if since else start  # imported times are often whole minutes, so some fall on the start
    report = await call.services.catchup.report(room, call.caller.member, audience, seen_until, only)
    when = texts(f"commands.catchup.since.{reason}", moment=to_datetime(start, zone))
    if not report.sections:
        return Reply(texts("commands.catchup.nothing", when=when))
    most = max(POINTS_IN_ALL // len(report.sections), FEWEST_POINTS)
    parts = [texts("commands.catchup.heading", when=when)]
    parts += ["\n".join(await _describe(call, section, most, zone)) for section in report.sections]
    if report.left_out:
        names = _listed([plain_name(each.name) for each in report.left_out], MOST_NAMED)
        parts.append(texts("commands.catchup.left_out", count=len(report.left_out), names=names))
    return Reply("\n\n".join(parts))


async def _audience(call: Call) -> Audience:
    return replace(await call.audience(), is_visiting=True)


async def _start(call: Call, typed: str, zone: ZoneInfo) -> tuple[int, str]:
    if typed:
        if (given := parse_past_time(typed, call.caller.at, zone)) is None:
            raise Refusal("commands.catchup.bad_time")
        return given, "given"
    last_spoke = await call.room.store.missed_messages.last_spoke(call.caller.member)
    return (last_spoke, "last_spoke") if last_spoke else (call.caller.at - DAY, "given")


async def _describe(call: Call, section: CatchupSection, most_points: int, zone: ZoneInfo) -> list[str]:
    texts, messages = call.texts, section.messages
    speakers = Counter(plain_name(message.author.name) for message in messages).most_common()
    names = _listed([name for name, _ in speakers], MOST_SPEAKERS)
    heading = texts(
        "commands.catchup.section", name=plain_name(section.conversation.name), count=section.count, names=names
    )
    lines = [await _linked(call, heading, messages[0] if messages else None)]
    if section.points and section.count - section.summarised > FEW_MESSAGES:
        lines.append(texts("commands.catchup.partly", count=section.summarised))
    elif not section.points and (section.count > FEW_MESSAGES or not messages):
        lines.append(texts("commands.catchup.no_summary"))
    for point in sorted(section.points[:most_points], key=lambda each: (each.source or messages[-1]).position):
        line = f"- {point.text}"
        if point.source and messages[-1].sent_at - messages[0].sent_at > DAY:
            line = texts("commands.catchup.dated", moment=to_datetime(point.source.sent_at, zone), text=point.text)
        lines.append(await _linked(call, line, point.source))
    quoted = {*_mentions_of_caller(call, messages)[-MOST_MENTIONS:], *section.others[-FEW_MESSAGES:]}
    for message in sorted(quoted, key=lambda each: each.position):
        text = one_line(clip(message.text, QUOTE_TOKENS))
        quote = texts("commands.catchup.quote", name=plain_name(message.author.name), text=text)
        lines.append(await _linked(call, quote, message))
    return lines


def _listed(names: Sequence[str], most: int) -> str:
    return ", ".join([*names[:most], *["…"] * (len(names) > most)])


def _mentions_of_caller(call: Call, messages: Sequence[Message]) -> list[Message]:
    """The messages in which others mention the caller. They are quoted, since a summary may drop them."""
    member = call.caller.member
    mention = re.compile(rf"@{re.escape(member.name)}(?!\w)", re.IGNORECASE)
    return [message for message in messages if message.author.id != member.id and mention.search(message.text)]


async def _linked(call: Call, line: str, message: Message | None) -> str:
    link = message and await call.services.rooms.link(call.room, message.conversation_id, message.platform_id)
    return call.texts("commands.catchup.linked", line=line, link=link) if link else line


COMMANDS = (catch_up,)
