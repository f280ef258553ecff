"""The dashboard's web chat, in which one person can speak as several. It is drawn from what is stored."""

import contextlib
import hashlib
import re
import secrets
from collections.abc import Sequence

from bot.core.messages import ChannelInfo
from bot.core.platform.web_chat import WebUtterance, web_channel
from bot.core.transcript import LONGEST_NAME, one_line
from bot.web.dashboard.declaration import JsonReply, RedirectBack, Stream, TemplateView, action, page
from bot.web.dashboard.page_context import PageContext
from bot.web.dashboard.pages.playground_transcript import (
    BEGINNING,
    Entry,
    Transcript,
    TranscriptReader,
    caption_and_file_name,
    media_type_of,
)
from bot.web.dashboard.paging import position_of
from locales import Refusal
from repositories.memory.story import NO_END
from repositories.records import Disposition, Role, TimelinePosition
from tools import OutgoingFile

FIRST_CHAT = "playground"
CHAT_NAME = re.compile(r"[A-Za-z0-9_-]{1,40}")
CHANGES_THE_STORY = re.compile(r"/(?:swipe edit|scene rewind|scene undo)(?: |$)")
MESSAGE_KEY = re.compile(r"[0-9a-f]{16}")
MOST_SPEAKERS, LONGEST_MESSAGE = 6, 20_000
NOT_STORED = (Disposition.OPTED_OUT, Disposition.GROUP_SELECTION_REQUIRED)


@page("playground")
async def show(context: PageContext) -> TemplateView:
    channel = _channel(context)
    reader = TranscriptReader(context, channel.id)
    transcript = await reader.read(start := await _start(context, reader))
    spoke = [each.name for each in reversed(transcript.entries) if each.kind == "person"]
    people = list(dict.fromkeys([*spoke, *context.texts("dashboard.playground.people").split(",")]))[:MOST_SPEAKERS]
    chats = [each.name for each in (await context.conversations()).values() if each.home_id == channel.workspace.id]
    usable = (each for each in context.services.commands if each.role <= _role(context) and not each.of_place)
    values = {
        "start": start,
        "is_open": context.access.group.home_id == channel.workspace.id,
        "chats": sorted({*filter(CHAT_NAME.fullmatch, chats), FIRST_CHAT, channel.name}, key=str.casefold),
        "people": sorted(people),
        "speaker": people[0],
        "key": secrets.token_hex(8),
        "commands": [each for each in usable if each.is_listed],
    }
    return TemplateView("playground", values | _drawn(channel, transcript, transcript.entries))


@page("playground/events")
async def events(context: PageContext) -> Stream:
    """Stream the transcript: all of it first, so that a browser catches up, and then each entry that changes."""
    channel = _channel(context)
    reader = TranscriptReader(context, channel.id)
    start = await _start(context, reader)

    async def stream() -> Stream:
        sent: Transcript | None = None
        stamp: object = None
        async with contextlib.aclosing(context.backend.chat.watch(channel.id)) as looks:
            async for _ in looks:
                earlier, stamp = stamp, await reader.stamp()
                if (sent and sent.is_settled and stamp == earlier) or (transcript := await reader.read(start)) == sent:
                    yield None
                    continue
                before = {each.id: each for each in sent.entries} if sent else {}
                changed = [each for each in transcript.entries if before.get(each.id) != each]
                yield TemplateView("playground_transcript", _drawn(channel, sent := transcript, changed))

    return stream()


@page("playground/file")
async def file(context: PageContext) -> OutgoingFile:
    store, chat_id, wanted = context.store, _channel(context).id, context.query["id"]
    uses = await TranscriptReader(context, chat_id).command_uses()
    if answered := next((each.answer.file for each in uses if each.id == wanted and each.answer), None):
        name, data = answered.name, answered.data
    elif (message := await context.message(chat_id, wanted)) and (kept := await store.media.read(chat_id, wanted)):
        name, data = caption_and_file_name(message)[1], kept
    else:
        raise Refusal("dashboard.errors.no_such_page")
    return OutgoingFile(name, media_type_of(name), data)


@action("playground/say")
async def say(context: PageContext) -> RedirectBack | JsonReply:
    """Say something, or press a button. A script is answered once it is stored; a plain form waits for the reply."""
    if not context.form["scripted"]:
        await _submit(context)
        await context.backend.chat.wait_for_replies(_channel(context).id)
        return RedirectBack()
    try:
        is_command = await _submit(context) is None
    except Refusal as refusal:
        return JsonReply({"problem": refusal.explain(context.texts)})
    uses = await TranscriptReader(context, _channel(context).id).command_uses() if is_command else []
    has_failed = any(each.answer.is_error for each in uses if each.id == context.form["key"] and each.answer)
    return JsonReply({"is_command": is_command, "has_failed": has_failed})


async def _submit(context: PageContext) -> Disposition | None:
    form = context.form
    # Without a script, nothing clears the typed name when somebody is picked after it.
    is_picked = form["speaker"] not in ("", form["preselected"])
    speaker = one_line(form["speaker"] if is_picked else form["someone_else"].strip() or form["speaker"])
    text = form["text"].strip()
    if form["pressed"]:
        presser, _, text = form["pressed"].partition("\n")
        speaker = one_line(presser) or speaker
    if form["edited"]:
        text = f"/swipe edit message:{one_line(form['edited'])} text:{text}".replace("\r\n", "\n")
    # Every viewer is an admin of the group. In a linked chat, only the owner's role would count as one.
    role = Role.OWNER if CHANGES_THE_STORY.match(text) else _role(context)
    if not 0 < len(speaker) <= LONGEST_NAME or not 0 < len(text) <= LONGEST_MESSAGE:
        raise Refusal("dashboard.playground.unfit", name=LONGEST_NAME, text=LONGEST_MESSAGE)
    access = context.access
    if not access.principal.is_owner and context.services.usage.meter.caps.limits_members_of(access.group.id):
        raise Refusal("dashboard.playground.capped")  # each new name would have a budget of its own
    key = form["key"]
    if not (form["scripted"] and MESSAGE_KEY.fullmatch(key)):  # after Back, a page's key may come with other words
        key = hashlib.sha256(f"{key or secrets.token_hex()}\n{speaker}\n{text}".encode()).hexdigest()[:16]
    channel = await access.open_web_chat(_channel(context).name, even_if_unlinked=True)
    to_bot = bool(form["to_bot"] or form["pressed"])
    said = WebUtterance(channel, speaker, text, role, to_bot, context.languages)
    if (disposition := await context.backend.chat.submit(said, key, access.principal.member.id)) in NOT_STORED:
        raise Refusal(f"dashboard.playground.not_stored.{disposition}", name=speaker)
    return disposition


def _role(context: PageContext) -> Role:
    """The role of the viewer's people. An admin's are plain members, since any admin can speak under their names."""
    return Role.OWNER if context.access.principal.is_owner else Role.MEMBER


def _channel(context: PageContext) -> ChannelInfo:
    if not CHAT_NAME.fullmatch(name := context.query["chat"] or FIRST_CHAT):
        raise Refusal("dashboard.playground.bad_chat")
    return web_channel(context.access.group, name)


async def _start(context: PageContext, reader: TranscriptReader) -> TimelinePosition:
    return position_of(context.query["from"]) or await reader.page_before(NO_END) or BEGINNING


def _drawn(channel: ChannelInfo, transcript: Transcript, entries: Sequence[Entry]) -> dict[str, object]:
    return {"channel": channel, "transcript": transcript, "entries": entries, "media_type_of": media_type_of}


ROUTES = (show, events, file, say)
