"""Puts the few commands that bear on a question about the bot into the prompt."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from bot.chat.admission.access.askers import Asker
from bot.chat.admission.access.checker import AccessChecker
from bot.chat.context.source import Material
from bot.chat.planning import Turn
from bot.core.prompt import PromptMessage, estimate_tokens, fitting
from bot.services.command_spec import CommandSpec
from locales import Texts
from repositories.records import AuthorKind
from repositories.search.language import ENGLISH
from repositories.search.terms import index_terms

MOST_MATCHES, MOST_IN_AN_OVERVIEW = 5, 10
LONGEST_QUESTION = 500  # characters that are looked at
KEY_WEIGHT = 3  # of a word of a command's topic or keywords, against one of its description
WEAKEST_MATCH = 0.4  # as a share of the best one's score


@dataclass(frozen=True)
class _CommandTerms:
    """The search terms of one command."""

    command: CommandSpec
    key: frozenset[str]  # of its topic and its keywords
    all: frozenset[str]

    @classmethod
    def of(cls, command: CommandSpec, texts: Texts) -> "_CommandTerms":
        key = _terms(f"{command.path[0]} {command.keywords(texts)}")
        return cls(command, key, key | _terms(f"{command.name} {command.about(texts)}"))


class CommandHintsSource:
    """Adds commands that the asker may use, when they ask about the bot or send a command as ordinary text."""

    name = "commands"
    share = 0.1

    def __init__(self, commands: Sequence[CommandSpec], access_checker: AccessChecker) -> None:
        self._commands, self._access_checker = commands, access_checker
        self._terms: dict[str, list[_CommandTerms]] = {}  # by language

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        turn, texts = material.turn, material.turn.room.texts
        asked = (
            each.text[:LONGEST_QUESTION] for each in turn.record.questions if each.author.kind is AuthorKind.PERSON
        )
        question = "\n".join(asked)
        if turn.model.is_tiny:
            return []
        prefix = turn.platform.traits.command_prefix
        typed = self._typed(question, prefix, turn.persona.name)
        commands = await (self._usable(turn, typed) if typed else self._relevant(turn, question))
        # Without this note, a model answers "/privacy optout" with "Done".
        notes = [texts("prompt.commands.not_run")] if typed else []
        heading = texts("prompt.commands.heading", prefix=prefix)
        left = tokens - estimate_tokens("\n".join([heading, *notes]))
        if lines := fitting((_line(each, prefix, texts) for each in commands), left):
            notes = [heading, *lines, *notes]
        return [PromptMessage("user", "\n".join(notes))] if fitting(notes[-1:], tokens) else []

    def _typed(self, question: str, prefix: str, name: str) -> list[CommandSpec]:
        """The command that a line begins with, after the bot's name. If its action is unknown, all of its topic."""
        pattern = rf"^(?:@?{re.escape(name)}\W*?)?\s*{re.escape(prefix)}(\w+)(?![\w/.-]) *(\w*)"
        if not (found := re.search(pattern, question, re.IGNORECASE | re.MULTILINE)):
            return []
        topic = [each for each in self._commands if each.is_listed and each.path[0] == found[1].casefold()]
        return [each for each in topic if found[2].casefold() in each.path[1:]] or topic

    async def _relevant(self, turn: Turn, question: str) -> list[CommandSpec]:
        texts = turn.room.texts

        def says(cue: str) -> bool:
            return bool(re.search(texts(f"prompt.commands.cue.{cue}"), question, re.IGNORECASE))

        wants_overview = says("overview")
        if not wants_overview and not says("how"):
            return []
        commands = self._commands_in(texts)
        matches = await self._usable(turn, _ranked(commands, _terms(question), is_about_the_bot=says("bot")))
        if wants_overview:
            common = await self._usable(turn, [each.command for each in commands if each.command.keywords(texts)])
            firsts = (next(group) for _, group in itertools.groupby(common, lambda each: each.path[0]))
            overview = sorted(firsts, key=lambda each: each.role)
            return list(dict.fromkeys([*matches[:2], *overview]))[:MOST_IN_AN_OVERVIEW]
        return matches[:MOST_MATCHES]

    def _commands_in(self, texts: Texts) -> list[_CommandTerms]:
        if texts.language not in self._terms:
            self._terms[texts.language] = [_CommandTerms.of(each, texts) for each in self._commands if each.is_listed]
        return self._terms[texts.language]

    async def _usable(self, turn: Turn, commands: Sequence[CommandSpec]) -> list[CommandSpec]:
        askers = {Asker(each.author, turn.record.role) for each in turn.record.questions}

        async def is_denied(command: CommandSpec) -> bool:
            checked = askers if command.obeys_rules else ()
            return any(
                [
                    await self._access_checker.check_command(
                        turn.room, each, command.path, needs_grant=command.needs_grant
                    )
                    for each in checked
                ]
            )

        return [each for each in commands if each.role <= turn.record.role and not await is_denied(each)]


def _terms(text: str) -> frozenset[str]:
    return frozenset(index_terms(text, ENGLISH))  # in every language, since the names of commands are English


def _ranked(commands: Sequence[_CommandTerms], asked: frozenset[str], *, is_about_the_bot: bool) -> list[CommandSpec]:
    """Rank by the rarity of the shared words. "How do I boil an egg?" must share a key word to get any."""
    counts = Counter(term for each in commands for term in each.all & asked)
    rarity = {term: math.log(1 + len(commands) / count) for term, count in counts.items()}
    scored = [
        (sum(rarity[term] * (KEY_WEIGHT if term in each.key else 1) for term in each.all & asked), each.command)
        for each in commands
        if asked & (each.all if is_about_the_bot else each.key)
    ]
    scored.sort(key=lambda each: -each[0])
    return [command for score, command in scored if score >= scored[0][0] * WEAKEST_MATCH]


def _line(command: CommandSpec, prefix: str, texts: Texts) -> str:
    options = (f"{each.name}:…" if each.is_required else f"({each.name}:…)" for each in command.options)
    usage = " ".join([prefix + command.name, *options])
    return texts("prompt.commands.line", usage=usage, about=command.about(texts))
