"""`/recap` shows, edits, excludes and redoes the recaps of single messages."""

import re
from collections.abc import Mapping
from typing import Annotated

from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import Autocomplete, InForm, OptionSuggestion, command
from bot.config.message_recaps import LONG_POST_LENGTH, MESSAGE_RECAPS
from bot.core.platform.protocol import Button
from bot.core.prompt import clip
from bot.core.transcript import one_line, plain_name
from bot.memory.message_recaps import passes_filters, recap_text, wants_recap
from locales import Refusal
from repositories.memory.message_recaps import RECAPPED_KINDS, MessageRecap
from repositories.records import AuthorKind, Message, Role

LONGEST_RECAP = 2000  # characters
QUOTE_TOKENS, REASONING_TOKENS = 30, 250
LARGEST_RANGE = 500
SUGGESTED = 25
HOW_FAR_BACK = re.compile(r"[1-9][0-9]{0,2}")
VERSION = re.compile(r"~\d+\.\d+$")  # after the id that a form carries


async def _recapped(call: Call, _: Mapping[str, str]) -> list[OptionSuggestion]:
    await call.require_history()
    latest = await call.room.store.message_recaps.latest(call.room.id, SUGGESTED)
    return [
        OptionSuggestion(message.platform_id, f"{plain_name(message.author.name)}: {one_line(message.text)}")
        for message, _ in latest
    ]


Target = Annotated[str, Autocomplete(_recapped)]


@command("recap view", in_menu=True)
async def view(call: Call, message: Target = "") -> Reply:
    subject = await (_find(call, message) if call.pointed_at(message) else _latest_recapped(call))
    return await _shown(call, subject)


async def _prefill(call: Call, given: Mapping[str, str]) -> dict[str, str]:
    subject = await _own(call, given.get("message", ""))
    recap = await call.room.store.message_recaps.get(subject)
    return {"text": recap_text(call.room.settings, recap), "message": subject.platform_id + _version(subject)}


@command("recap edit", in_menu=True, prefill=_prefill)
async def edit(
    call: Call, text: Annotated[str, InForm(LONGEST_RECAP, may_be_empty=True)], message: Target = ""
) -> Reply:
    subject = await _own(call, message)
    if VERSION.search(message) and not message.endswith(_version(subject)):
        raise Refusal("commands.recap.edit.moved_on", text=text)
    if not await call.room.store.message_recaps.edit(subject, text, call.caller.member, call.caller.at):
        return await _shown(call, subject, call.texts("commands.recap.edit.unchanged"))
    return await _shown(call, subject, call.texts(f"commands.recap.edit.{'done' if text else 'emptied'}"))


@command("recap clear", in_menu=True)
async def clear(call: Call, message: Target = "") -> Reply:
    await call.room.store.message_recaps.clear(await _own(call, message))
    return Reply(call.texts("commands.recap.clear.done"))


@command("recap exclude", in_menu=True)
async def exclude(call: Call, message: Target = "", until: Target = "") -> Reply:
    recaps, first = call.room.store.message_recaps, await _find(call, message)
    named = await recaps.between(first, await _find(call, until), LARGEST_RANGE + 1) if until else [first]
    if len(named) > LARGEST_RANGE:
        raise Refusal("commands.recap.exclude.too_many", most=LARGEST_RANGE)
    if not (theirs := [each for each in named if await _may_change(call, each)]):
        raise Refusal("commands.recap.not_yours")
    outcome = "excluded" if await recaps.toggle_excluded(theirs) else "included"
    lines = [call.texts(f"commands.recap.exclude.{outcome}", count=len(theirs))]
    if others := len(named) - len(theirs):
        lines.append(call.texts("commands.recap.exclude.not_yours", count=others))
    return Reply("\n".join(lines)) if until else await _shown(call, first)


@command("recap redo", is_paid=True)
async def redo(call: Call, message: Target = "") -> Reply:
    subject = await _own(call, message)
    if not wants_recap(call.room.settings, subject.author, subject.text):
        raise Refusal("commands.recap.redo.not_wanted")
    await call.services.recap_queue.redo(call.room, subject, call.caller.member)
    return Reply(call.texts("commands.recap.redo.done"))


async def _find(call: Call, named: str) -> Message:
    """Find a message of this conversation by link, by id, or by how many messages back it is."""
    await call.require_history()
    room, timeline = call.room, call.room.store.timeline
    if not (platform_id := call.pointed_at(named := VERSION.sub("", named))):
        raise Refusal("commands.recap.no_target")
    found = await timeline.find(room.id, platform_id) or await timeline.find(room.id, named)  # an id may have a slash
    if not found and HOW_FAR_BACK.fullmatch(named):
        found = next(iter((await timeline.latest(room.id, int(named)))[int(named) - 1 :]), None)
    if not found:
        raise Refusal("commands.recap.unknown_message")
    if found.author.kind not in RECAPPED_KINDS:
        raise Refusal("commands.recap.not_recapped")
    return found


async def _latest_recapped(call: Call) -> Message:
    await call.require_history()
    for message, _ in await call.room.store.message_recaps.latest(call.room.id, 1):
        return message
    if call.room.settings[MESSAGE_RECAPS]:
        raise Refusal("commands.recap.none_long", length=call.room.settings[LONG_POST_LENGTH])
    raise Refusal("commands.recap.none_yet")


async def _own(call: Call, named: str) -> Message:
    if not await _may_change(call, message := await _find(call, named)):
        raise Refusal("commands.recap.not_yours")
    return message


async def _may_change(call: Call, message: Message) -> bool:
    if call.role >= Role.ADMIN or message.author.id == call.caller.member.id:
        return True
    if message.author.kind is not AuthorKind.SELF:
        return False
    reply = await call.room.store.swipe_requests.find(call.room.id, message.platform_id)
    return reply is not None and call.caller.member.id in reply.asker_ids


def _version(message: Message) -> str:
    return f"~{message.swipe}.{message.revision}"


async def _shown(call: Call, message: Message, *preface: str) -> Reply:
    room, texts = call.room, call.texts
    recap = await room.store.message_recaps.get(message)
    start = one_line(clip(message.text, QUOTE_TOKENS))
    quote = texts("commands.recap.view.quote", name=plain_name(message.author.name), text=start)
    if link := await call.services.rooms.link(room, room.id, message.platform_id):
        quote = texts("commands.recap.view.linked", line=quote, link=link)
    state = "none" if not recap.text else "edited" if recap.is_edited else "text"
    lines = [*preface, quote, texts(f"commands.recap.view.{state}", text=recap_text(room.settings, recap))]
    if recap.error:
        lines.append(texts("commands.recap.view.failed"))
    if recap.is_due:
        lines.append(texts("commands.recap.view.due"))
    if recap.text or recap.is_excluded:
        lines.append(texts(f"commands.recap.view.use.{_use(call, message, recap)}"))
    if recap.reasoning and call.role >= Role.ADMIN:
        lines.append(texts("commands.recap.view.reasoning", reasoning=clip(recap.reasoning, REASONING_TOKENS)))
    buttons = _buttons(call, message, recap) if await _may_change(call, message) else ()
    return Reply("\n".join(lines), buttons=buttons)


def _use(call: Call, message: Message, recap: MessageRecap) -> str:
    reasons = {
        "excluded": recap.is_excluded,
        "outdated": recap.is_outdated,
        "off": not call.room.settings[MESSAGE_RECAPS],
        "filtered": not passes_filters(call.room.settings, message, recap),
        "included": recap.is_included,
    }
    return next((reason for reason, holds in reasons.items() if holds), "waiting")


def _buttons(call: Call, message: Message, recap: MessageRecap) -> tuple[Button, ...]:
    actions = {"edit": "edit", "include" if recap.is_excluded else "exclude": "exclude"}
    if recap.text:
        actions["clear"] = "clear"
    return tuple(
        Button(call.texts(f"commands.recap.view.button.{label}"), f"/recap {action} message:{message.platform_id}")
        for label, action in actions.items()
    )


COMMANDS = (view, edit, clear, exclude, redo)
