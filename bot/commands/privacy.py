"""/privacy"""

from bot.commands.call import Button, Call, Reply
from bot.commands.declaration import command
from bot.commands.pages import PAGE_SIZE, Page
from bot.core.clock import to_datetime
from bot.core.transcript import one_line


@command("privacy view")
async def view(call: Call, page: int = 1) -> Reply:
    room, texts, member = call.room, call.texts, call.caller.member
    holdings = await room.store.members.holdings(member, room.audience)
    lines = [texts("commands.privacy.view.heading", group=room.group.name, count=holdings.shown + holdings.withheld)]
    if holdings.name:
        lines.append(texts("commands.privacy.view.identity", name=holdings.name, id=member.id))
    if await room.store.members.has_opted_out(member):
        lines.append(texts("memory.opted_out"))
    if holdings.withheld:
        lines.append(texts("commands.privacy.view.withheld", count=holdings.withheld))
    shown = Page(page, holdings.shown)
    lines += [
        texts(f"commands.privacy.view.item.{item.kind}", text=one_line(item.text), date=to_datetime(item.at, room.zone))
        for item in await room.store.members.kept_items(member, room.audience, shown.offset, PAGE_SIZE)
    ]
    return shown.reply(lines, "/privacy view", texts)


@command("privacy optout")
async def opt_out(call: Call) -> Reply:
    await call.room.store.members.opt_out(call.caller.member)
    return Reply(call.texts("commands.privacy.optout.done", group=call.room.group.name))


@command("privacy optin")
async def opt_in(call: Call) -> Reply:
    await call.room.store.members.opt_in(call.caller.member, call.caller.at)
    return Reply(call.texts("commands.privacy.optin.done", group=call.room.group.name))


@command("privacy erase")
async def erase(call: Call, confirm: bool = False) -> Reply:
    room = call.room
    if not confirm:
        button = Button(call.texts("commands.privacy.erase.button"), "/privacy erase confirm:true")
        return Reply(call.texts("commands.privacy.erase.warning", group=room.group.name), buttons=(button,))
    count = await call.services.eraser.erase(room.store, call.caller.member, call.caller.at)
    return Reply(call.texts("commands.privacy.erase.done", group=room.group.name, count=count))
