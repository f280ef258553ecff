"""`/scene rewind` takes the story back to a message, `/scene undo` reverses that, and `/scene rewinds` lists them."""

from typing import Literal

from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import command
from bot.commands.framework.paging import ListPage
from bot.core.clock import DAY, to_datetime
from bot.core.platform.protocol import Button
from bot.core.transcript import plain_name
from bot.memory.editor import SWIPE_WINDOW
from locales import Refusal
from repositories.messages.rewinds import Rewind
from repositories.records import Message

MOST_WITHOUT_ASKING = 20  # messages


@command("scene rewind", in_menu=True, needs_grant=True)
async def rewind_scene(call: Call, message: str = "", confirm: bool = False) -> Reply:
    await call.require_history()
    room, texts, target = call.room, call.texts, await _target(call, message)
    extent = await room.store.rewinds.extent(room.id, target.position)
    if not confirm and (extent.breaks or extent.messages > MOST_WITHOUT_ASKING):
        key = f"commands.scene.rewind.{'ask_across' if extent.breaks else 'ask'}"
        question = texts(key, message=await _describe(call, target), count=extent.messages, scenes=extent.breaks + 1)
        line = f"/scene rewind message:{target.platform_id} confirm:true"
        return _ask(call, question, Button(texts("commands.scene.rewind.button"), line))
    done = await call.services.rewinds.rewind(call.actor, target)
    name, described = plain_name(call.caller.member.name), await _describe(call, target)
    text = texts("commands.scene.rewind.done", name=name, message=described, count=done.messages)
    if call.caller.at - target.sent_at > SWIPE_WINDOW:
        text += "\n" + texts("commands.scene.rewind.too_far_back", days=SWIPE_WINDOW // DAY)
    return Reply(text, is_private=False, buttons=(_undo_button(call, done),))


@command("scene undo")
async def undo(call: Call, rewind: int | None = None, later: Literal["hide", "keep"] | None = None) -> Reply:
    await call.services.guard.require(call.actor, rewind_scene)  # an undo can hide messages too
    await call.require_history()
    room, texts = call.room, call.texts
    number = (await _in_force(call))[0].number if rewind is None else rewind
    if not later and (count := await room.store.rewinds.played_since(room.id, number, call.role)):
        hide = Button(texts("commands.scene.undo.hide"), f"/scene undo rewind:{number} later:hide")
        keep = Button(texts("commands.scene.undo.keep"), f"/scene undo rewind:{number} later:keep")
        return _ask(call, texts("commands.scene.undo.ask", count=count), hide, keep)
    restored, set_aside = await call.services.rewinds.undo(call.actor, number, keeps_later=later == "keep")
    lines = [
        texts("commands.scene.undo.done", name=plain_name(call.caller.member.name), count=restored),
        *(texts("commands.scene.undo.set_aside", count=each.messages, number=each.number) for each in set_aside),
    ]
    return Reply("\n".join(lines), is_private=False, buttons=tuple(_undo_button(call, each) for each in set_aside[:1]))


@command("scene rewinds")
async def list_rewinds(call: Call, page: int = 1) -> Reply:
    await call.require_history()
    in_force, texts, zone = await _in_force(call), call.texts, call.room.zone
    shown = ListPage(page, len(in_force))
    entries = [
        texts(
            "commands.scene.rewinds.entry",
            number=each.number,
            date=to_datetime(each.until, zone),
            back_to=to_datetime(each.after.sent_at, zone),
            count=each.messages,
        )
        for each in in_force[shown.slice]
    ]
    return shown.reply([texts("commands.scene.rewinds.heading"), *entries], "/scene rewinds", texts)


async def _target(call: Call, link_or_id: str) -> Message:
    room = call.room
    if not (message_id := call.pointed_at(link_or_id)):
        raise Refusal("commands.scene.rewind.which")
    for each in (message_id, link_or_id):  # an id may have a slash
        if found := await room.store.timeline.find(room.id, each):
            return found
        if await room.store.rewinds.hides(room.id, each):
            raise Refusal("commands.scene.rewind.hidden")
    raise Refusal("commands.scene.rewind.unknown")


async def _in_force(call: Call) -> list[Rewind]:
    if not (in_force := await call.room.store.rewinds.in_force(call.room.id)):
        raise Refusal("commands.scene.undo.none")
    return in_force


async def _describe(call: Call, message: Message) -> str:
    """Name a message without its words, since not all who see the answer may be allowed to read the history."""
    link = await call.services.rooms.link(call.room, call.room.id, message.platform_id)
    return call.texts(
        f"commands.scene.rewind.{'message_with_link' if link else 'message'}",
        author=plain_name(message.author.name),
        date=to_datetime(message.sent_at, call.room.zone),
        link=link,
    )


def _ask(call: Call, question: str, *buttons: Button) -> Reply:
    # Where commands are typed in the open, a private answer goes to a direct chat, in which its buttons would not work.
    return Reply(question, is_private=not call.caller.is_visible_to_others, buttons=buttons)


def _undo_button(call: Call, rewind: Rewind) -> Button:
    return Button(call.texts("commands.scene.undo.button"), f"/scene undo rewind:{rewind.number}")


COMMANDS = (rewind_scene, undo, list_rewinds)
