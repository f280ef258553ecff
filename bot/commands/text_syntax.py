"""Commands typed as text: `/config set timezone Europe/Lisbon`, or `/config set key:timezone value:Europe/Lisbon`."""

import re
from collections.abc import Sequence

from bot.commands.declaration import Command
from locales import Refusal

COMMAND_START = re.compile(r"\s*/\s*[^\W\d_]+(?:\s|$)")
QUOTED = r"""(?:"(?P<straight>[^"]*)"|[“„](?P<curly>[^“”]*)[“”]|'(?P<single>[^']*)'|‘(?P<curly_single>[^’]*)’)"""
NEXT_VALUE = re.compile(rf"\s*(?:{QUOTED}(?=\s|$)|(?P<bare>\S+))")
WHOLLY_QUOTED = re.compile(QUOTED)


def looks_like_command(line: str) -> bool:
    return bool(COMMAND_START.match(line))


def find_command(line: str, commands: Sequence[Command]) -> tuple[Command, str]:
    """The command that a line names, and the rest of the line."""
    typed = line.strip().removeprefix("/")
    for command in commands:
        words = typed.split(maxsplit=len(command.path))
        if tuple(word.casefold() for word in words[: len(command.path)]) == command.path:
            return command, "".join(words[len(command.path) :])
    topic = typed.casefold().split()[:1]
    if usages := [f"`{command.usage}`" for command in commands if [command.path[0]] == topic]:
        raise Refusal("commands.errors.incomplete", usages="\n".join(usages))
    raise Refusal("commands.errors.unknown")


def read_options(command: Command, text: str) -> dict[str, str]:
    """Named values are taken first. What stands before them fills the other options in order."""
    names = "|".join(option.name for option in command.options)
    pieces = re.split(rf"(?:^|\s)({names}):", text, flags=re.IGNORECASE) if names else [text]
    values = {name.casefold(): _unquote(value) for name, value in zip(pieces[1::2], pieces[2::2], strict=True)}
    rest = pieces[0].strip()
    # The last text that is required takes all that is left, so that it needs no quotes.
    wanted = [option for option in command.options if option.name not in values]
    free_text = [option for option in wanted if option.type is str and not option.choices]
    greedy = next(reversed([option for option in free_text if option.is_required] or free_text), None)
    for option in wanted:
        if not (match := NEXT_VALUE.match(rest)):
            break
        if option is greedy and not _is_quoted(match):
            values[option.name], rest = rest.strip(), ""
        else:
            values[option.name], rest = match[match.lastgroup or 0], rest[match.end() :]
    if rest.strip():
        raise Refusal("commands.errors.too_many", usage=command.usage)
    return values


def _is_quoted(match: re.Match[str]) -> bool:
    return match.lastgroup != "bare" and not match.string[match.end() :].strip()


def _unquote(value: str) -> str:
    match = WHOLLY_QUOTED.fullmatch(value.strip())
    return match[match.lastgroup or 0] if match else value.strip()
