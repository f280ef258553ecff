"""Parses typed commands, such as `/config set timezone Europe/Lisbon` or `/config set key:timezone value:UTC`."""

import re
from collections.abc import Collection, Sequence

from bot.commands.framework.declaration import Command, CommandOption
from bot.core.uploads import Upload
from bot.core.word_matching import to_half_width
from locales import Refusal

COMMAND_START = re.compile(r"\s*/\s*[^\W\d_]+(?:\s|$)")
IN_BACKTICKS = re.compile(r"`([^`]+)`")  # as the bot shows a command, and so as people copy it
INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2068\u2069\ufeff"))  # phones put these around mentions
QUOTED = (
    r"""(?:"(?P<straight>[^"]*)"|[“„](?P<curly>[^“”]*)[“”]|'(?P<single>[^']*)'|‘(?P<curly_single>[^’]*)’"""
    r"|「(?P<cornered>[^「」]*)」)"
)
NEXT_VALUE = re.compile(rf"\s*(?:{QUOTED}(?=\s|$)|(?P<bare>\S+))")
WHOLLY_QUOTED = re.compile(QUOTED)
QUOTED_OR_NAME = re.compile(rf"(?<![^\s:：]){QUOTED}(?!\S)|(?<!\S)(?P<name>\w+)[:：]")


def looks_like_command(line: str) -> bool:
    return bool(COMMAND_START.match(to_half_width(line)))


def own_command(text: str, commands: Sequence[Command], bot_name: str) -> str | None:
    """The command in a chat message, if it is one of these. Whatever else begins with a slash is just talk."""
    line = text.translate(INVISIBLE).strip()
    line = re.sub(rf"^[@＠]{re.escape(bot_name)}[\s,:、：]*", "", line, flags=re.IGNORECASE)
    if copied := IN_BACKTICKS.fullmatch(line):
        line = copied[1]
    if not looks_like_command(line):
        return None
    topic = to_half_width(line).strip().removeprefix("/").split()[0].casefold()
    return line if any(command.path[0] == topic for command in commands) else None


def find_command(line: str, commands: Sequence[Command]) -> tuple[Command, str]:
    """The command that a line names, and the rest of the line."""
    typed = re.sub("^[/／]", "", line.strip())
    for command in commands:
        words = typed.split(maxsplit=len(command.path))
        if tuple(to_half_width(word).casefold() for word in words[: len(command.path)]) == command.path:
            return command, "".join(words[len(command.path) :])
    topic = to_half_width(typed).casefold().split()[:1]
    if usages := [f"`{command.usage}`" for command in commands if [command.path[0]] == topic]:
        raise Refusal("commands.errors.incomplete", usages="\n".join(usages))
    raise Refusal("commands.errors.unknown")


def read_options(command: Command, text: str, *, has_file: bool = False) -> dict[str, str]:
    """Split the text into option values. Named ones are taken first; what precedes them fills the rest in order."""
    options = [option for option in command.options if not (has_file and option.type is Upload)]
    if verbatim := next((each.name for each in options if each.in_form and each.in_form.is_verbatim), None):
        return _read_around(verbatim, text, [each.name for each in options if each.name != verbatim])
    rest, values = _split_at_names(text, {option.name for option in options})
    # The last text that is required, or else no name from a list, takes all that is left, so that it needs no quotes.
    wanted = [option for option in options if option.name not in values]
    free_text = [option for option in wanted if option.type not in (int, bool) and not option.choices]
    phrases = [option for option in free_text if option.type is str and not option.suggest]
    greedy = next(reversed([option for option in free_text if option.is_required] or phrases or free_text), None)
    for position, option in enumerate(wanted, 1):
        if not (match := NEXT_VALUE.match(rest)):
            break
        is_number = option.suggest and match["bare"] and match["bare"].isdigit()  # as in `/scene use 1 2`
        is_whole = not match["bare"] or (is_number and _fits(rest[match.end() :], wanted[position:]))
        if option is greedy and (not is_whole or option is wanted[-1]):
            values[option.name], rest = _unquote(rest), ""
        else:
            values[option.name], rest = match[match.lastgroup or 0], rest[match.end() :]
    if rest.strip():
        raise Refusal("commands.errors.too_many", usage=command.usage)
    return values


def _fits(text: str, options: Sequence[CommandOption]) -> bool:
    """Whether the text is values for these options, and not the rest of a phrase such as "1 tokens/day"."""
    values = [match[match.lastgroup or 0] for match in NEXT_VALUE.finditer(text)]
    return len(values) <= len(options) and all(map(CommandOption.accepts, options, values))


def _read_around(verbatim: str, text: str, others: Sequence[str]) -> dict[str, str]:
    """Take the other options, each one word with its name, from either end. All that is left is the verbatim one."""
    values = {}
    for name in others:
        if match := re.search(rf"\A\s*{name}[:：]\s*(\S+)|\s{name}[:：](\S+)\s*\Z", text):
            values[name], text = match[1] or match[2], text[: match.start()] + text[match.end() :]
    if text := re.sub(rf"\A\s*{verbatim}[:：]", "", text).strip():
        values[verbatim] = text
    return values


def _split_at_names(text: str, names: Collection[str]) -> tuple[str, dict[str, str]]:
    """What stands before the first name, and each name's value. A name that is quoted or repeated is just text."""
    marks: dict[str, re.Match[str]] = {}
    for match in QUOTED_OR_NAME.finditer(text):
        if (name := to_half_width(match["name"] or "").casefold()) in names:
            marks.setdefault(name, match)
    first, *ends = [*(mark.start() for mark in marks.values()), len(text)]
    values = {name: _unquote(text[mark.end() : end]) for (name, mark), end in zip(marks.items(), ends, strict=True)}
    return text[:first], values


def _unquote(value: str) -> str:
    match = WHOLLY_QUOTED.fullmatch(value.strip())
    return match[match.lastgroup or 0] if match else value.strip()
