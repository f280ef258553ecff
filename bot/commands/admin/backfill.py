"""`/group backfill` previews, starts and stops the reading of a server's earlier messages."""

from collections.abc import Sequence

from bot.chat.history.backfill import BackfillPlan, parse_since
from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import command
from bot.commands.framework.pickers import PickedChannel
from bot.core.clock import to_datetime
from bot.core.platform.protocol import Button
from locales import Refusal
from repositories.messages.backfills import BackfillProgress, BackfillScope, BackfillState
from repositories.records import Role

MOST_NAMED = 40  # channels in one list


@command("group backfill", role=Role.ADMIN)
async def backfill(
    call: Call, channel: PickedChannel | None = None, since: str = "", confirm: bool = False, stop: bool = False
) -> Reply:
    room, backfill_planner = call.room, call.services.backfill_planner
    backfill_planner.history(room)  # refuses a chat that is no server's channel
    if stop and not await room.store.backfills.stop():
        raise Refusal("commands.group.backfill.not_running")
    progress = await room.store.backfills.progress()
    if progress and (stop or progress.state is BackfillState.RUNNING):
        return _report(call, progress)
    plan = await backfill_planner.plan(room, channel.id if channel else "", parse_since(since, room, call.caller.at))
    if not confirm or not plan.readable:
        return _preview(call, plan, progress)
    await backfill_planner.start(room, plan)
    lines = [call.texts("commands.group.backfill.started"), *_list(call, "unreadable", plan.unreadable)]
    return Reply("\n".join(lines), buttons=_buttons_while_running(call))


def _preview(call: Call, plan: BackfillPlan, earlier: BackfillProgress | None) -> Reply:
    texts, since = call.texts, max(plan.scope.since, plan.retained_from)
    lines = [*_describe(call, earlier), ""] if earlier else []
    if plan.readable:
        key = "commands.group.backfill.preview." + ("since" if since else "all")
        lines.append(texts(key, since=to_datetime(since, call.room.zone)))
        lines += _list(call, "readable", [channel.id for channel in plan.readable])
    else:
        lines.append(texts("commands.group.backfill.preview.nothing"))
    lines += _list(call, "cut_short", plan.cut_short)
    lines += _list(call, "unreadable", plan.unreadable)
    lines += _list(call, "left_out", plan.left_out)
    lines += _list(call, "notice", [plan.notice_in] if plan.notice_in else [])
    return Reply("\n".join(lines), buttons=(_confirmation(call, "start", plan.scope),) if plan.readable else ())


def _report(call: Call, progress: BackfillProgress) -> Reply:
    is_running = progress.state is BackfillState.RUNNING
    buttons = _buttons_while_running(call) if is_running else (_confirmation(call, "resume", progress.scope),)
    return Reply("\n".join(_describe(call, progress)), buttons=buttons)


def _describe(call: Call, progress: BackfillProgress) -> list[str]:
    counts = {"messages": progress.messages, "finished": progress.finished, "conversations": progress.conversations}
    lines = [call.texts(f"commands.group.backfill.state.{progress.state}", **counts)]
    if progress.read_back_to:
        day = to_datetime(progress.read_back_to, call.room.zone)
        lines.append(call.texts("commands.group.backfill.reached", day=day))
    return lines + _list(call, "not_read", progress.unreadable)


def _list(call: Call, kind: str, conversation_ids: Sequence[str]) -> list[str]:
    """A line that names the channels, or none if there are none."""
    history = call.services.backfill_planner.history(call.room)
    names = [*map(history.mention, conversation_ids[:MOST_NAMED]), *["…"] * (len(conversation_ids) > MOST_NAMED)]
    line = call.texts(f"commands.group.backfill.channels.{kind}", count=len(conversation_ids), names=" ".join(names))
    return [line] if names else []


def _confirmation(call: Call, label: str, scope: BackfillScope) -> Button:
    line = "/group backfill confirm:true"
    line += f" channel:{scope.channel_id}" if scope.channel_id else ""
    line += f" since:{to_datetime(scope.since, call.room.zone):%Y-%m-%d}" if scope.since else ""
    return Button(call.texts(f"commands.group.backfill.button.{label}"), line)


def _buttons_while_running(call: Call) -> tuple[Button, ...]:
    return (
        Button(call.texts("commands.group.backfill.button.progress"), "/group backfill"),
        Button(call.texts("commands.group.backfill.button.stop"), "/group backfill stop:true"),
    )


COMMANDS = (backfill,)
