"""`/access` sets who may use the bot and its personas, tools and commands, where, and how often."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

from bot.chat.admission.access.checker import rules_of
from bot.chat.admission.access.rules import BLOCKS, BOTS, CHAT, COMMAND, EXEMPTIONS, PERSONA, PROXIES, TOOL
from bot.commands.admin.access_view import describe, overview
from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import Autocomplete, OptionSuggestion, command
from bot.commands.framework.pickers import PickedChannel, PickedMember, PickedRole
from bot.commands.personas.options import personas_for
from bot.config.access import COOLDOWNS
from bot.config.chat import REPLY_CHANCE, REPLY_MODE, TRIGGER_WORDS
from bot.config.setting import Setting
from bot.core.messages import platform_of
from locales import Refusal
from repositories.groups.configuration import AccessSubject, AccessSubjectKind
from repositories.groups.settings import WHOLE_GROUP
from repositories.records import Role


async def _names(call: Call, prefix: str) -> list[str]:
    """The tools, commands or personas that a rule can name, including removed ones that still have rules."""
    if prefix == TOOL:
        names = await call.services.tool_preview.names(call.actor)
    elif prefix == COMMAND:
        names = [name for each in call.services.commands if each.obeys_rules for name in (each.path[0], each.name)]
    else:
        names = [each.id for each in call.personas.all]
    ruled = (each.removeprefix(prefix) for each in await call.room.store.access.all() if each.startswith(prefix))
    return sorted({*names, *ruled})


def _suggest(prefix: str) -> Autocomplete:
    async def source(call: Call, typed: Mapping[str, str]) -> list[OptionSuggestion]:
        part = typed[prefix.removesuffix(":")].casefold().removeprefix("/")
        return [OptionSuggestion(name, name) for name in await _names(call, prefix) if part in name.casefold()]

    return Autocomplete(source)


PersonaId = Annotated[str, personas_for("persona")]
ToolName = Annotated[str, _suggest(TOOL)]
CommandName = Annotated[str, _suggest(COMMAND)]


@command("access view", role=Role.ADMIN)
async def view(call: Call) -> Reply:
    return Reply(await overview(call))


@command("access allow", role=Role.ADMIN)
async def allow(
    call: Call,
    member: PickedMember | None = None,
    role: PickedRole | None = None,
    channel: PickedChannel | None = None,
    persona: PersonaId = "",
    tool: ToolName = "",
    command: CommandName = "",
) -> Reply:
    return await _put(call, await _feature(call, persona, tool, command), _subjects(member, role, channel), allows=True)


@command("access deny", role=Role.ADMIN)
async def deny(
    call: Call,
    member: PickedMember | None = None,
    role: PickedRole | None = None,
    channel: PickedChannel | None = None,
    persona: PersonaId = "",
    tool: ToolName = "",
    command: CommandName = "",
) -> Reply:
    feature = await _feature(call, persona, tool, command)
    return await _put(call, feature, _subjects(member, role, channel), allows=False)


@command("access clear", role=Role.ADMIN)
async def clear(
    call: Call,
    member: PickedMember | None = None,
    role: PickedRole | None = None,
    channel: PickedChannel | None = None,
    persona: PersonaId = "",
    tool: ToolName = "",
    command: CommandName = "",
    every: bool = False,
) -> Reply:
    feature = await _feature(call, persona, tool, command)
    if every:  # also the only way to be rid of a role or a channel that can no longer be picked
        return await _remove(call, feature, [rule.subject for rule in (await rules_of(call.room, feature)).entries])
    return await _remove(call, feature, _subjects(member, role, channel))


@command("access block", role=Role.ADMIN)
async def block(call: Call, member: PickedMember) -> Reply:
    if member.id == call.caller.member.id:
        raise Refusal("commands.access.block.yourself")
    listed = await _put(call, BLOCKS, _subjects(member), allows=False)
    return Reply(f"{listed.text}\n{call.texts('commands.access.block.note')}")


@command("access unblock", role=Role.ADMIN)
async def unblock(call: Call, member: PickedMember) -> Reply:
    return await _remove(call, BLOCKS, _subjects(member))


@command("access cooldown", role=Role.ADMIN)
async def cooldown(
    call: Call, per: Literal["member", "conversation", "group"], seconds: int, channel: PickedChannel | None = None
) -> Reply:
    done = await _configure(call, {COOLDOWNS[per]: str(seconds)}, channel)
    return Reply(f"{done}\n{call.texts('commands.access.cooldown.note')}")


@command("access exempt", role=Role.ADMIN)
async def exempt(
    call: Call,
    member: PickedMember | None = None,
    role: PickedRole | None = None,
    channel: PickedChannel | None = None,
    remove: bool = False,
) -> Reply:
    subjects = _subjects(member, role, channel)
    return await (_remove(call, EXEMPTIONS, subjects) if remove else _put(call, EXEMPTIONS, subjects, allows=True))


@command("access replies", role=Role.ADMIN)
async def replies(
    call: Call,
    mode: Literal["mentions", "words", "sometimes", "helpdesk", "always"],
    words: str = "",
    chance: int | None = None,
    channel: PickedChannel | None = None,
) -> Reply:
    typed: dict[Setting[Any], str] = {REPLY_MODE: mode, TRIGGER_WORDS: words}
    typed[REPLY_CHANCE] = "" if chance is None else str(chance)
    here = PickedChannel(call.room.id, call.room.conversation.name)
    return Reply(await _configure(call, {setting: value for setting, value in typed.items() if value}, channel or here))


@command("access admit", role=Role.ADMIN)
async def admit(call: Call, kind: Literal["bot", "proxy"], bot: PickedMember | None = None, webhook: str = "") -> Reply:
    feature = PROXIES if kind == "proxy" else BOTS
    return await _put(call, feature, [_speaker(call, bot, webhook)], allows=True)


@command("access dismiss", role=Role.ADMIN)
async def dismiss(call: Call, bot: PickedMember | None = None, webhook: str = "") -> Reply:
    speaker = _speaker(call, bot, webhook)
    if not sum([await call.room.store.access.remove(each, [speaker]) for each in (BOTS, PROXIES)]):
        raise Refusal("commands.access.no_such_rule")
    return Reply(await describe(call, BOTS, PROXIES))


async def _feature(call: Call, persona: str, tool: str, command: str) -> str:
    persona = known.id if (known := call.personas.find(persona)) else persona
    typed = {PERSONA: persona, TOOL: tool, COMMAND: " ".join(command.removeprefix("/").split())}
    if not (given := [(prefix, name) for prefix, name in typed.items() if name]):
        return CHAT
    if len(given) > 1:
        raise Refusal("commands.access.one_feature")
    [(prefix, name)] = given
    if not (found := [each for each in await _names(call, prefix) if each.casefold() == name.casefold()]):
        raise Refusal(f"commands.access.unknown.{prefix.removesuffix(':')}")
    return prefix + found[0]


def _subjects(
    member: PickedMember | None, role: PickedRole | None = None, channel: PickedChannel | None = None
) -> list[AccessSubject]:
    subjects = (
        [AccessSubject(AccessSubjectKind.MEMBER, member.id, member.name if member.is_bot else "")] if member else []
    )
    subjects += [AccessSubject(AccessSubjectKind.ROLE, role.id, role.name)] if role else []
    subjects += [AccessSubject(AccessSubjectKind.CHANNEL, channel.id, channel.name)] if channel else []
    if not subjects:
        raise Refusal("commands.access.no_subject")
    return subjects


def _speaker(call: Call, bot: PickedMember | None, webhook: str) -> AccessSubject:
    if bot and bot.is_bot and not webhook:
        return AccessSubject(AccessSubjectKind.MEMBER, bot.id, bot.name)
    if bot or not (webhook.isascii() and webhook.isdigit()):
        raise Refusal("commands.access.no_speaker")
    return AccessSubject(AccessSubjectKind.MEMBER, f"{platform_of(call.room.group.home_id or call.room.id)}:{webhook}")


async def _put(call: Call, feature: str, subjects: Sequence[AccessSubject], *, allows: bool) -> Reply:
    await call.room.store.access.put(feature, subjects, allows=allows)
    return Reply(await describe(call, feature))


async def _remove(call: Call, feature: str, subjects: Sequence[AccessSubject]) -> Reply:
    if not await call.room.store.access.remove(feature, subjects):
        raise Refusal("commands.access.no_such_rule")
    return Reply(await describe(call, feature))


async def _configure(call: Call, typed: Mapping[Setting[Any], str], channel: PickedChannel | None) -> str:
    """Store the settings for a channel or the group. Nothing is stored unless every value is valid."""
    values = {setting: setting.parse(value, call.texts) for setting, value in typed.items()}
    if channel and channel.is_category:
        raise Refusal("commands.access.not_a_conversation")
    if channel and (fixed := [setting.key for setting in values if not setting.per_conversation]):
        raise Refusal("settings.group_only", name=fixed[0])
    for setting, value in values.items():
        await call.room.store.settings.put(channel.id if channel else WHOLE_GROUP, setting.key, value)
    shown = ", ".join(f"`{setting.key}` = {setting.kind.show(value)}" for setting, value in values.items())
    if channel:
        return call.texts("commands.access.set_in", values=shown, channel=channel.name)
    return call.texts("commands.access.set", values=shown)


COMMANDS = (view, allow, deny, clear, block, unblock, cooldown, exempt, replies, admit, dismiss)
