"""`/setup` asks for the five things that a new group needs, in one form or line, and stores them together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated

from bot.chat.admission.access.checker import rules_of
from bot.chat.admission.access.rules import CHAT
from bot.chat.model_selection import DEFAULT
from bot.commands.admin.audience import advise_on_members_role
from bot.commands.admin.model import available_models, read_reference, room_with_keys
from bot.commands.framework.call import Call, CommandForm, FormField, Reply
from bot.commands.framework.declaration import InForm, command
from bot.commands.framework.pickers import QUALIFIED_ID, PickedChannel
from bot.config.budgets import BUDGET, LONGEST_BUDGET
from bot.config.chat import LANGUAGE, TIME_ZONE
from bot.config.model_choices import REPLY_MODELS
from bot.config.setting import Settings
from bot.core.messages import platform_of
from bot.core.platform.protocol import Button
from bot.core.transcript import one_line
from bot.services.command_spec import ChatKind, Featured
from locales import Refusal
from repositories.groups.configuration import AccessSubject, AccessSubjectKind
from repositories.records import Role

ALL_CHANNELS = "all"
LONGEST_ANSWER, MOST_CHANNELS = 100, 25
MODELS_NAMED = 8
Answer = Annotated[str | None, InForm(LONGEST_ANSWER)]


@dataclass
class SetupChanges:
    """The settings and allowed channels that `/setup` has validated and will store together."""

    settings: dict[str, object] = field(default_factory=dict)
    channels: dict[str, Sequence[AccessSubject]] = field(default_factory=dict)


@command("setup", role=Role.ADMIN, featured=Featured(1, (ChatKind.SHARED,)))
async def set_up(
    call: Call,
    language: Answer = None,
    timezone: Answer = None,
    model: Answer = None,
    channels: Annotated[str | None, InForm(may_be_empty=True)] = None,
    budget: Annotated[str | None, InForm(LONGEST_BUDGET, may_be_empty=True)] = None,
) -> Reply:
    given = {"language": language, "timezone": timezone, "model": model, "channels": channels, "budget": budget}
    answers = {name: typed for name, typed in given.items() if typed is not None}
    if not answers:
        return await _ask(call)
    changes, problems = SetupChanges(), []
    for name, typed in answers.items():
        try:
            await _read(call, name, typed, changes)
        except Refusal as refusal:
            problems.append(call.texts("commands.setup.problem", problem=refusal.explain(call.texts)))
            answers[name] = "…"  # it may be a key in the wrong place
    if problems:
        text = call.texts("commands.setup.not_saved", problems="\n".join(problems), line=_line(answers))
        return Reply(text, is_error=True, buttons=(Button(call.texts("commands.setup.again"), "/setup"),))
    await call.room.store.setup.apply(changes.settings, changes.channels)
    saved = await call.reloaded()
    advice, buttons = await advise_on_members_role(saved)
    done = saved.texts("commands.setup.done", name=call.services.bot_name, **await _current_answers(saved))
    is_a_server = saved.room.is_home and (await saved.room.store.audiences.summary()).is_a_server
    if is_a_server and not await saved.room.store.backfills.progress():
        advice.append(saved.texts("commands.setup.backfill.offer"))
        buttons += (Button(saved.texts("commands.setup.backfill.button"), "/group backfill"),)
    return Reply("\n\n".join([done, *advice]), buttons=buttons)


async def _ask(call: Call) -> Reply:
    texts, present = call.texts, await _current_answers(call)
    models = tuple(dict.fromkeys([present["model"], DEFAULT, *available_models(call, await room_with_keys(call))]))
    languages, allowed = tuple(LANGUAGE.kind.suggestions()), await _allowed(call)

    def asked(name: str, choices: tuple[str, ...] = ()) -> FormField:
        return FormField(name, texts(f"commands.setup.field.{name}"), present[name], LONGEST_ANSWER, True, choices)

    picked = ",".join(each.id for each in allowed)
    picker = FormField("channels", texts("commands.setup.field.channels"), picked, 0, False, picks_channels=True)
    # A picker that could not show all that are allowed would take the others off the list.
    shows_all = len(allowed) <= MOST_CHANNELS and all(platform_of(it.id) == platform_of(call.room.id) for it in allowed)
    can_pick = shows_all and not call.room.conversation.is_direct
    fields = (
        asked("language", languages),
        asked("timezone"),
        asked("model", tuple(each for each in models if len(each) <= LONGEST_ANSWER)),
        *([picker] if can_pick else []),
        FormField("budget", texts("commands.setup.field.budget"), present["budget"], LONGEST_BUDGET, is_required=False),
    )
    guide = texts("commands.setup.guide", languages=_listed(languages), models=_listed(models[:MODELS_NAMED]))
    return Reply(f"{guide}\n`{_line(present)}`", form=CommandForm(texts("commands.setup.title"), "/setup", fields))


async def _current_answers(call: Call) -> dict[str, str]:
    """The group's present answers, ignoring this conversation's own settings."""
    settings = Settings(await call.room.store.settings.all())
    return {
        "language": settings[LANGUAGE],
        "timezone": settings[TIME_ZONE],
        "model": next(iter(settings[REPLY_MODELS]), DEFAULT),
        "channels": ", ".join(f"#{each.label}" for each in await _allowed(call)) or ALL_CHANNELS,
        "budget": settings[BUDGET],
    }


async def _read(call: Call, name: str, typed: str, changes: SetupChanges) -> None:
    """Validate one answer and add it to `changes`. Raises `Refusal`."""
    if name == "channels":
        changes.channels[CHAT] = await _channels(call, typed)
    elif name == "budget":
        changes.settings[BUDGET.key] = BUDGET.parse(typed, call.texts)
    elif name != "model":
        setting = LANGUAGE if name == "language" else TIME_ZONE
        changes.settings[setting.key] = setting.parse(_completed(typed, setting.kind.suggestions()), call.texts)
    elif typed != (await _current_answers(call))["model"]:  # or its fallbacks would be lost
        room = await room_with_keys(call)
        reference = read_reference(call, room, typed)
        if any(link.model.info.kind not in ("text", None) for link in call.services.models.resolve(room, [reference])):
            raise Refusal("models.not_for_text", name=reference)
        changes.settings[REPLY_MODELS.key] = None if reference == DEFAULT else [reference]


def _completed(typed: str, known: Sequence[str]) -> str:
    """Expand a short name to a known value: a city to its time zone, or `en` to a language tag."""
    wanted = typed.casefold().replace(" ", "_")
    found = (each for each in known if wanted in _short_names(each))
    return max(found, key=lambda each: (each.casefold() == wanted, -len(each)), default=typed)


def _short_names(name: str) -> tuple[str, ...]:
    name = name.casefold()
    return name, name.rpartition("/")[2] if "/" in name else name.partition("-")[0]


async def _channels(call: Call, typed: str) -> list[AccessSubject]:
    if typed.casefold() in ("", ALL_CHANNELS):
        return []
    allowed, subjects = await _allowed(call), {}
    for entry in filter(None, map(str.strip, typed.split(","))):
        key, _, name = entry.partition("#")
        subject = next((each for each in allowed if each.label == entry.lstrip("#")), None)
        if QUALIFIED_ID.fullmatch(key) and name:  # from a picker
            subject = AccessSubject(AccessSubjectKind.CHANNEL, key, name[:LONGEST_ANSWER])
        elif not subject:
            channel = await PickedChannel.read(call, "channels", entry)
            subject = AccessSubject(AccessSubjectKind.CHANNEL, channel.id, channel.name)
        subjects[subject.id] = subject
    return list(subjects.values())


async def _allowed(call: Call) -> list[AccessSubject]:
    rules = (await rules_of(call.room, CHAT)).entries
    return [rule.subject for rule in rules if rule.allows and rule.subject.kind is AccessSubjectKind.CHANNEL]


def _line(answers: Mapping[str, str]) -> str:
    words = (f"{name}:{typed}" for name, typed in answers.items() if typed)
    return one_line(" ".join(["/setup", *words])).replace("`", "")


def _listed(values: Sequence[str]) -> str:
    return ", ".join(f"`{value}`" for value in values)


COMMANDS = (set_up,)
