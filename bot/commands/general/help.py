"""`/help` lists the commands that the caller has the role for, or explains one topic."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Annotated, TypeVar

from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import Autocomplete, OptionSuggestion, command
from bot.services.command_spec import CommandSpec
from locales import Refusal, Texts

AnyCommand = TypeVar("AnyCommand", bound=CommandSpec)


def about_topic(commands: Sequence[CommandSpec], texts: Texts) -> str:
    """The description of a top-level command, given all the commands under it."""
    first = commands[0]
    return first.about(texts) if len(first.path) == 1 else texts(f"commands.{first.path[0]}.about")


def by_topic(commands: Sequence[AnyCommand]) -> dict[str, list[AnyCommand]]:
    return {topic: list(group) for topic, group in itertools.groupby(commands, lambda each: each.path[0])}


def _usable(call: Call) -> dict[str, list[CommandSpec]]:
    return by_topic([each for each in call.services.commands if call.has_role_for(each)])


async def _topics(call: Call, typed: Mapping[str, str]) -> list[OptionSuggestion]:
    return [OptionSuggestion(topic, f"/{topic}") for topic in _usable(call) if typed["topic"].casefold() in topic]


@command("help")
async def show_help(call: Call, topic: Annotated[str, Autocomplete(_topics)] = "") -> Reply:
    texts = call.texts
    if not topic:
        lines = [texts("commands.help.intro", name=call.services.bot_name), ""]
        for name, commands in _usable(call).items():
            actions = " | ".join(action for each in commands for action in each.path[1:])
            lines.append(
                texts("commands.help.line", usage=f"/{name} {actions}".strip(), about=about_topic(commands, texts))
            )
        return Reply("\n".join([*lines, "", texts("commands.help.outro")]))
    name = topic.casefold().removeprefix("/").partition(" ")[0]
    if not (found := by_topic(call.services.commands).get(name)):
        raise Refusal("commands.errors.unknown")
    return Reply("\n".join(line for each in found for line in _details(each, texts)))


def _details(each: CommandSpec, texts: Texts) -> list[str]:
    heading = texts("commands.help.line", usage=each.usage, about=each.about(texts))
    who = texts(f"commands.help.role.{each.role.name.lower()}")
    options = (texts("commands.help.option_line", name=o.name, about=each.about_option(o, texts)) for o in each.options)
    return [f"{heading} ({who})", *options]


COMMANDS = (show_help,)
