"""`/status` shows the bot's version, model, budget and tools, and what it is doing in this conversation."""

from importlib import metadata

from bot.chat.model_selection import ModelPurpose
from bot.commands.admin.mcp import server_states
from bot.commands.admin.model import chain_states
from bot.commands.admin.usage import describe_limit
from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import command
from bot.core.clock import MINUTE
from repositories.records import Role
from repositories.spending.records import Payer
from tools.registry import WithheldTool


@command("status")
async def show_status(call: Call) -> Reply:
    services, texts = call.services, call.texts
    hours, minutes = divmod((services.clock() - services.started_at) // MINUTE, 60)
    room, models = call.mapped_room, services.models
    chain = models.chain(room, ModelPurpose.REPLY, call.caller.member) if room else models.operator.default
    fault = services.health.fault if chain.current.payer is Payer.OPERATOR else None
    health = texts(f"chat.failed.{fault}") if fault else ""
    lines = [
        texts(
            "commands.status.bot",
            name=services.bot_name,
            version=metadata.version("kithbot"),
            hours=hours,
            minutes=minutes,
        ),
        texts("commands.status.model", model=chain.name, health=health).strip(),
        *chain_states(chain, texts),
        *await _budget(call),
    ]
    if services.plugins:
        lines.append(texts("commands.status.plugins", names=", ".join(services.plugins)))
    if services.broken_plugins and call.role is Role.OWNER:
        lines.append(texts("commands.status.broken_plugins", names=", ".join(services.broken_plugins)))
    if not room:
        return Reply("\n".join([*lines, texts("chat.unmapped")]))
    lines += [
        texts("commands.status.group", group=room.group.name),
        texts(f"commands.status.{room.conversation.reach}", count=await room.store.timeline.count(room.id)),
        texts(f"commands.status.{services.conversation_control.activity(room)}"),
    ]
    if room.conversation.reach != "restricted" and (
        items := (await room.store.conversations.count_withheld(room.id))[1]
    ):
        lines.append(texts("commands.status.kept_back", count=items))
    return Reply("\n".join([*lines, *await server_states(call), *await _tools(call)]))


async def _budget(call: Call) -> list[str]:
    """Lines on the installation's limits. The group's own are in `/usage`."""
    statuses = await call.services.usage.installation_limit_statuses()
    heading = call.texts("commands.status.budget" if statuses else "commands.status.no_budget")
    return [heading, *(describe_limit(call, each) for each in statuses)]


async def _tools(call: Call) -> list[str]:
    """Lines on the tools that the caller's next question would be offered, and why the others are withheld."""
    texts = call.texts
    by_reason: dict[str, list[str]] = {}
    for name, found in (await call.services.tool_preview.availability(call.actor)).items():
        by_reason.setdefault(found.reason if isinstance(found, WithheldTool) else "", []).append(f"`{name}`")
    return [
        texts("commands.status.withheld", reason=texts(reason), names=", ".join(names))
        if reason
        else texts("commands.status.tools", names=", ".join(names))
        for reason, names in sorted(by_reason.items())
    ]


COMMANDS = (show_status,)
