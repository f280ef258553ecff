"""`/catchup` tells a member in private what they have missed in the conversations that they can read."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated
from zoneinfo import ZoneInfo

from bot.chat.context.filters import conversations_named
from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import Autocomplete, OptionSuggestion, command
from bot.core.clock import DAY, to_datetime
from bot.core.platform.web_chat import is_api_origin
from bot.core.timeparse.past import parse_past_time
from bot.services.catchup_text import CatchupRenderer
from bot.services.command_spec import ChatKind, Featured
from bot.services.reminders import zone_of
from locales import Refusal
from repositories.audience.predicate import Audience
from repositories.names import is_in_name

CHANNEL_AT_THE_END = re.compile(r"<?#.+")  # as in `/catchup 3 days #plans`
MOST_NAMED = 100
POINTS_IN_ALL, FEWEST_POINTS = 40, 3  # the latter for each conversation


async def _channels(call: Call, typed: Mapping[str, str]) -> list[OptionSuggestion]:
    conversations = call.room.store.conversations
    ids = await conversations.readable_by(await _audience(call))
    names = dict.fromkeys(
        each.name for each in await conversations.all() if each.id in ids and not is_api_origin(each.id)
    )
    return [OptionSuggestion(name, name) for name in names if is_in_name(typed["channel"].lstrip("#"), name)]


@command("catchup", is_paid=True, featured=Featured(2, (ChatKind.SHARED,)))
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
    renderer = CatchupRenderer(room, call.services.rooms, texts, zone, "commands.catchup", call.caller.member)
    heading = texts("commands.catchup.heading", when=when)
    if report.failure:
        heading += "\n" + texts(f"periods.failed.{report.failure}")
    return Reply(await renderer.render(heading, report, most, MOST_NAMED))


async def _audience(call: Call) -> Audience:
    return replace(await call.audience(), is_visiting=True)


async def _start(call: Call, typed: str, zone: ZoneInfo) -> tuple[int, str]:
    if typed:
        if (given := parse_past_time(typed, call.caller.at, zone)) is None:
            raise Refusal("commands.catchup.bad_time")
        return given, "given"
    last_spoke = await call.room.store.missed_messages.last_spoke(call.caller.member)
    return (last_spoke, "last_spoke") if last_spoke else (call.caller.at - DAY, "given")


COMMANDS = (catch_up,)
