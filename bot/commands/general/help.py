"""`/help` shows what the caller is likely to want and then all else that they may use, or explains one topic."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Annotated, TypeVar

from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import Autocomplete, OptionSuggestion, command
from bot.core.messages import platform_of
from bot.services.command_spec import ChatKind, CommandSpec, HelpSection
from locales import Refusal, Texts
from repositories.records import Role

MOST_FEATURED = 5
AnyCommand = TypeVar("AnyCommand", bound=CommandSpec)


def about_topic(commands: Sequence[CommandSpec], texts: Texts) -> str:
    """The description of a top-level command, given all the commands under it."""
    first = commands[0]
    return first.about(texts) if len(first.path) == 1 else texts(f"commands.{first.path[0]}.about")


def by_topic(commands: Sequence[AnyCommand]) -> dict[str, list[AnyCommand]]:
    return {topic: list(group) for topic, group in itertools.groupby(commands, lambda each: each.path[0])}


def _listed(call: Call) -> list[CommandSpec]:
    return [each for each in call.services.commands if each.is_listed and call.has_role_for(each)]


async def _topics(call: Call, typed: Mapping[str, str]) -> list[OptionSuggestion]:
    topics = by_topic(_listed(call))
    return [OptionSuggestion(topic, f"/{topic}") for topic in topics if typed["topic"].casefold() in topic]


@command("help")
async def show_help(call: Call, topic: Annotated[str, Autocomplete(_topics)] = "") -> Reply:
    if not topic:
        return call.reply_in_place(await _overview(call))
    name = topic.casefold().lstrip("/!").partition(" ")[0]
    if not (found := by_topic(call.services.commands).get(name)):
        raise Refusal("commands.errors.unknown")
    return call.reply_in_place("\n".join(line for each in found for line in _details(each, call.texts)))


async def _overview(call: Call) -> str:
    texts, guard = call.texts, call.services.guard
    platform = call.services.intake.platforms.get(platform_of(call.caller.channel.id))
    prefix = platform.traits.command_prefix if platform else "/"
    if platform and platform.traits.is_by_invitation and not call.mapped_room:
        return _how_to_enable(call, prefix)
    usable = [each for each in _listed(call) if not (call.mapped_room and await guard.check(call.actor, each))]

    def line(usage: str, about: str) -> str:
        return texts("commands.help.line", usage=prefix + usage, about=about)

    blocks = [[texts("commands.help.intro", name=call.services.bot_name)]]
    if featured := [line(each.example(texts), each.about(texts)) for each in _featured(call, usable)]:
        blocks.append([texts("commands.help.featured"), *featured])
    for section in HelpSection:
        heading = texts(f"commands.help.section.{section}")
        if not (topics := by_topic([each for each in usable if each.section is section])):
            continue
        if call.is_typed_in_shared_chat:  # everyone has to scroll past it. Outside code, a name can be tapped
            blocks.append([heading, " ".join(prefix + name for name in topics)])
        else:
            blocks.append([heading, *(line(_outline(each), about_topic(each, texts)) for each in topics.values())])
    blocks.append([texts("commands.help.outro", prefix=prefix)])
    return "\n\n".join(map("\n".join, blocks))


def _how_to_enable(call: Call, prefix: str) -> str:
    """Hardly a command works in a chat that is not enabled, so say only what this caller can do about that."""
    where, who = (
        "direct" if call.caller.channel.is_direct else "shared",
        "owner" if call.role is Role.OWNER else "other",
    )
    intro = call.texts("front_door.not_enabled.intro", name=call.services.bot_name)
    return f"{intro}\n\n{call.texts(f'front_door.not_enabled.{where}.{who}', prefix=prefix)}"


def _featured(call: Call, usable: Sequence[CommandSpec]) -> list[CommandSpec]:
    is_direct = call.caller.channel.is_direct
    here = ChatKind.UNMAPPED if not call.mapped_room else ChatKind.DIRECT if is_direct else ChatKind.SHARED
    ranks = {each: each.featured.rank for each in usable if each.featured and here in each.featured.where}
    return sorted(ranks, key=ranks.__getitem__)[:MOST_FEATURED]


def _outline(topic: Sequence[CommandSpec]) -> str:
    actions = " | ".join(action for each in topic for action in each.path[1:])
    return f"{topic[0].path[0]} {actions}".strip()


def _details(each: CommandSpec, texts: Texts) -> list[str]:
    heading = texts("commands.help.line", usage=each.usage, about=each.about(texts))
    options = (texts("commands.help.option_line", name=o.name, about=each.about_option(o, texts)) for o in each.options)
    return [f"{heading} ({each.who_may(texts)})", *options]


COMMANDS = (show_help,)
