"""How a command is declared. The slash command, the text command, `/help` and the docs all come from this.

    @command("config set", role=Role.ADMIN)
    async def set_value(call: Call, key: Annotated[str, Autocomplete(keys)], value: str) -> Reply: ...

The parameters after `call` are its options. Its texts are `commands.<path>.about` and `commands.<path>.option.<name>`.
One that is in the menu or has a form also needs `commands.<path>.title`, and a field `commands.<path>.field.<name>`.
`commands.<path>.keywords` may list further words by which a question to the bot finds it.
"""

import inspect
import types
import typing
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any, Literal, NamedTuple

from bot.commands.framework.call import Call, Reply
from bot.commands.framework.pickers import PickedChannel, PickedMember, PickedRole, PickerValue
from bot.config.setting_types import Switch
from bot.core.uploads import Upload
from bot.core.word_matching import to_half_width
from bot.services.command_spec import BackEnd, CommandSpec, Featured, OptionSpec
from locales import Refusal
from repositories.records import Role

Handler = Callable[..., Awaitable[Reply]]
# From the options that were given, what the fields begin with. Values for other options are carried to the handler.
Prefill = Callable[[Call, Mapping[str, str]], Awaitable[Mapping[str, str]]]
OPTION_TYPES = (str, int, bool, Upload, PickedMember, PickedRole, PickedChannel)


class OptionSuggestion(NamedTuple):
    """One autocomplete entry: the value that it fills in, and the label that is shown."""

    value: str
    label: str


@dataclass(frozen=True)
class Autocomplete:
    """Marks an option as having autocomplete. `source` gets the options as typed so far."""

    source: Callable[[Call, Mapping[str, str]], Awaitable[Sequence[OptionSuggestion]]]


@dataclass(frozen=True)
class InForm:
    """Marks a text option that is asked for in a form, if the command is given without it."""

    longest: int = 4000  # in characters
    may_be_empty: bool = False
    is_verbatim: bool = False  # typed, it is the rest of the line, with its quotes and whatever looks like a name


@dataclass(frozen=True)
class CommandOption(OptionSpec):
    """One option of a command, with its type, choices, autocomplete and form field. It parses what was given."""

    type: type
    choices: tuple[str, ...] = ()
    suggest: Autocomplete | None = None
    in_form: InForm | None = None

    async def read(self, call: Call, given: object) -> object:
        """The value for the handler, from what was typed or from what the platform has parsed already."""
        if issubclass(self.type, PickerValue):
            return given if isinstance(given, self.type) else await self.type.read(call, self.name, str(given))
        return self._parse(given)

    def accepts(self, typed: str) -> bool:
        """False if the text is not the number, switch or choice that the option takes."""
        try:
            if self.choices or self.type in (int, bool):
                self._parse(typed)
        except Refusal:
            return False
        return True

    def _parse(self, given: object) -> object:
        if self.type is Upload:
            if not isinstance(given, Upload):
                raise Refusal("commands.errors.not_a_file", name=self.name)
            return given
        typed = str(given).strip()
        if self.in_form and len(typed) > self.in_form.longest:
            raise Refusal("commands.forms.too_long", name=self.name, limit=self.in_form.longest, length=len(typed))
        if self.choices or self.type is not str:
            typed = to_half_width(typed)
        try:
            if self.choices:
                return self.choices[self.choices.index(typed.casefold())]
            return Switch().parse(typed) if self.type is bool else self.type(typed)
        except ValueError:
            if self.choices:
                raise Refusal("commands.errors.not_a_choice", name=self.name, choices=", ".join(self.choices)) from None
            raise Refusal(f"commands.errors.not_{self.type.__name__}", name=self.name) from None


@dataclass(frozen=True)
class Command(CommandSpec):
    """A chat command with its handler. The `command` decorator makes one from a function."""

    options: tuple[CommandOption, ...]
    _: KW_ONLY
    run: Handler
    never_stale: bool = False  # typed as a message, it is run however late that arrives
    in_menu: bool = False  # also in a message's context menu, which gives `CommandCaller.message_id` and no options
    prefill: Prefill | None = None


def command(
    name: str,
    *,
    role: Role = Role.MEMBER,
    of_place: bool = False,
    never_stale: bool = False,
    in_menu: bool = False,
    prefill: Prefill | None = None,
    is_paid: bool = False,
    needs_grant: bool = False,
    needs: BackEnd | None = None,
    featured: Featured | None = None,
) -> Callable[[Handler], Command]:
    def declare(handler: Handler) -> Command:
        hints = typing.get_type_hints(handler, include_extras=True)
        _, *parameters = inspect.signature(handler).parameters.values()
        options = tuple(_option(each.name, hints.get(each.name), each.default is each.empty) for each in parameters)
        return Command(
            tuple(name.split()),
            options,
            role,
            of_place,
            is_paid,
            needs_grant=needs_grant,
            needs=needs,
            featured=featured,
            run=handler,
            never_stale=never_stale,
            in_menu=in_menu,
            prefill=prefill,
        )

    return declare


def _option(name: str, hint: Any, is_required: bool) -> CommandOption:
    hint, *listed = typing.get_args(hint) if typing.get_origin(hint) is Annotated else (hint,)
    marks = {type(mark): mark for mark in listed}
    if typing.get_origin(hint) in (types.UnionType, typing.Union):
        hint, _ = typing.get_args(hint)  # `X | None`
    if typing.get_origin(hint) is Literal:
        return CommandOption(name, is_required, str, typing.get_args(hint))
    if hint not in OPTION_TYPES:
        raise TypeError(f"the option {name} must be annotated as a str, int, bool or Literal, not {hint}")
    return CommandOption(name, is_required, hint, suggest=marks.get(Autocomplete), in_form=marks.get(InForm))
