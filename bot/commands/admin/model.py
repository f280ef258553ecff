"""`/model` shows and chooses the models that do a group's work, and records what they cost and can do."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import ValidationError

from bot.chat.model_selection import DEFAULT, ModelPurpose
from bot.chat.rooms import Room
from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import Autocomplete, OptionSuggestion, command
from bot.commands.framework.paging import PAGE_SIZE, ListPage
from bot.commands.framework.pickers import PickedChannel
from bot.commands.personas.options import personas_for
from bot.config.model_choices import (
    BACKGROUND_MODELS,
    CHEAPER_MODELS,
    LONGEST_CHAIN,
    PERSONA_MODELS,
    REPLY_MODELS,
    THOUGHT_LOG,
    VISION_MODELS,
)
from bot.core.transcript import one_line
from bot.providers.account import ProviderAccount
from bot.providers.catalogue import MODEL_NAME, ModelInfo
from bot.providers.chain import ModelChainLink, ModelFallbackChain
from locales import Refusal, Texts
from repositories.groups.settings import WHOLE_GROUP
from repositories.records import Role
from repositories.spending.records import Payer

Scope = Literal["group", "conversation", "persona", "background", "vision", "cheaper"]
MOST_SUGGESTIONS, LONGEST_SUGGESTION = 25, 100
KEYS = {"background": BACKGROUND_MODELS.key, "vision": VISION_MODELS.key, "cheaper": CHEAPER_MODELS.key}
SHOWN_PURPOSES = (ModelPurpose.REPLY, ModelPurpose.RECAP, ModelPurpose.VISION)
OPTION_OF_FACT = {"context_tokens": "context", "retires_on": "retires"}


async def room_with_keys(call: Call) -> Room:
    """The caller's room with its group's API keys loaded. A room has them only if a model choice needs them."""
    return replace(call.room, model_keys=await call.room.store.model_keys.all())


def _groups_accounts(call: Call, room: Room) -> list[ProviderAccount]:
    names = (key.name for key in room.model_keys if not key.member_id)
    return [account for name in names if (account := call.services.models.group_account(room, name))]


def available_models(call: Call, room: Room) -> list[str]:
    accounts = _groups_accounts(call, room)
    tested = [f"{key.name}/{key.model}" for key in room.model_keys if not key.member_id]
    own = [f"{account.name}/{model}" for account in accounts for model in account.text_models()]
    return list(dict.fromkeys([*tested, *call.services.models.operator.offered(), *own]))


def _completing(option: str) -> Autocomplete:
    """Autocomplete the last model in a comma-separated list."""

    async def source(call: Call, typed: Mapping[str, str]) -> list[OptionSuggestion]:
        before, comma, last = typed[option].rpartition(",")
        found = (
            each
            for each in [*available_models(call, await room_with_keys(call)), DEFAULT]
            if last.strip().lower() in each.lower()
        )
        values = [value for each in found if len(value := before + comma + each) <= LONGEST_SUGGESTION]
        return [OptionSuggestion(value, value) for value in values[:MOST_SUGGESTIONS]]

    return Autocomplete(source)


Reference = Annotated[str, _completing("model")]
PersonaId = Annotated[str, personas_for("persona")]


@command("model view")
async def view(call: Call) -> Reply:
    room, texts, models = await room_with_keys(call), call.texts, call.services.models
    lines = []
    for purpose in SHOWN_PURPOSES:
        chain = models.chain(room, purpose, call.caller.member)
        if purpose is not ModelPurpose.VISION or chain.sees_images:
            lines += [texts(f"commands.model.view.{purpose}"), *(_describe(link, texts) for link in chain.links)]
    if cheaper := models.cheaper(room, models.chain(room, ModelPurpose.REPLY).links):
        lines += [texts("commands.model.view.cheaper"), *(_describe(link, texts) for link in cheaper)]
    settings = room.settings
    chosen = [
        *settings[REPLY_MODELS],
        *settings[BACKGROUND_MODELS],
        *settings[VISION_MODELS],
        *settings[CHEAPER_MODELS],
    ]
    chosen += [each for chain in settings[PERSONA_MODELS].values() for each in chain]
    if lost := [f"`{each}`" for each in dict.fromkeys(chosen) if not models.resolve(room, [each])]:
        lines.append(texts("commands.model.view.lost", names=", ".join(lost)))
    for key in room.model_keys:
        if key.member_id == call.caller.member.id or call.role >= Role.ADMIN:
            whose = "group" if not key.member_id else "yours" if key.member_id == call.caller.member.id else "member"
            lines.append(texts(f"commands.model.view.key.{whose}", name=key.name, host=key.host or key.provider))
    if settings[THOUGHT_LOG]:
        lines.append(texts("commands.model.view.thoughts"))
    return Reply("\n".join(lines))


@command("model list")
async def list_models(call: Call, search: str = "", page: int = 1) -> Reply:
    room, search = await room_with_keys(call), "".join(search.lower().split())[:40]
    found = [each for each in available_models(call, room) if search in each.lower()]
    shown = ListPage(page, len(found))
    links = call.services.models.resolve(room, found[shown.offset : shown.offset + PAGE_SIZE])
    lines = [
        call.texts("commands.model.list.heading", count=len(found)),
        *(_describe(each, call.texts) for each in links),
    ]
    return shown.reply(lines, f"/model list search:{search}" if search and found else "/model list", call.texts)


@command("model set", role=Role.ADMIN)
async def choose(
    call: Call,
    model: Reference,
    scope: Scope = "group",
    fallbacks: Annotated[str, _completing("fallbacks")] = "",
    persona: PersonaId = "",
) -> Reply:
    room, texts = await room_with_keys(call), call.texts
    references = list(
        dict.fromkeys(read_reference(call, room, each) for each in f"{model} {fallbacks}".replace(",", " ").split())
    )
    if not 0 < len(references) <= LONGEST_CHAIN:
        raise Refusal("models.chain_length", most=LONGEST_CHAIN)
    links = call.services.models.resolve(room, references)
    for link in links:
        if link.model.info.kind not in ("text", None):
            raise Refusal("models.not_for_text", name=link.reference)
        if scope == "vision" and not link.model.sees_images:
            raise Refusal("models.blind", name=link.reference)
    scope = await _store(call, scope, persona, references)
    heading = texts("commands.model.set.done", scope=texts(f"commands.model.scope.{scope}"))
    return Reply("\n".join([heading, *(_describe(link, texts) for link in links)]))


@command("model reset", role=Role.ADMIN)
async def reset(call: Call, scope: Scope = "group", persona: PersonaId = "") -> Reply:
    scope = await _store(call, scope, persona, [])
    return Reply(call.texts("commands.model.reset.done", scope=call.texts(f"commands.model.scope.{scope}")))


@command("model register", role=Role.ADMIN)
async def register(
    call: Call,
    model: Reference,
    context: int | None = None,
    tools: bool | None = None,
    images: bool | None = None,
    input_price: str | None = None,
    output_price: str | None = None,
    cached_price: str | None = None,
    cache_write_price: str | None = None,
    image_price: str | None = None,
    kind: Literal["text", "embedding", "image"] | None = None,
    retires: str | None = None,
) -> Reply:
    room, (name, _, model_name) = await room_with_keys(call), model.partition("/")
    if not (account := _managed_accounts(call, room).get(name)):
        raise Refusal("models.not_your_account")
    if not MODEL_NAME.fullmatch(model_name):
        raise Refusal("models.bad_name")
    prices = {"input": input_price, "output": output_price, "cached": cached_price, "cache_write": cache_write_price}
    facts = {f"{use}_price": price and price.lstrip("$") for use, price in (prices | {"image": image_price}).items()}
    abilities = {"kind": kind, "context_tokens": context, "calls_tools": tools, "sees_images": images}
    try:
        info = ModelInfo.model_validate({**facts, **abilities, "retires_on": retires})
    except ValidationError as error:
        fact = str(error.errors()[0]["loc"][0])
        raise Refusal("models.bad_fact", name=OPTION_OF_FACT.get(fact, fact)) from None
    await call.services.model_accounts.register(room, account, model_name, info)
    return Reply(call.texts("commands.model.register.done", name=model))


@command("model refresh", role=Role.ADMIN)
async def refresh(call: Call) -> Reply:
    room, lines = await room_with_keys(call), []
    if not (accounts := _managed_accounts(call, room)):
        raise Refusal("models.not_your_account")
    for name, account in accounts.items():
        try:
            count = await call.services.model_accounts.refresh(room, account)
            lines.append(call.texts("commands.model.refresh.done", name=name, count=count))
        except Refusal as refusal:
            lines.append(refusal.explain(call.texts))
    return Reply("\n".join(lines))


@command("model thoughts", role=Role.ADMIN)
async def log_thoughts(call: Call, on: bool, channel: PickedChannel | None = None) -> Reply:
    room = call.room
    if not on:
        await room.store.settings.remove(WHOLE_GROUP, THOUGHT_LOG.key)
        return Reply(call.texts("commands.model.thoughts.off"))
    target = await call.services.rooms.find(channel.id) if channel else room
    if not target or target.group.id != room.group.id:
        raise Refusal("models.unknown_channel")
    await room.store.settings.put(WHOLE_GROUP, THOUGHT_LOG.key, target.id)
    return Reply(call.texts("commands.model.thoughts.on", channel=one_line(target.conversation.name)))


def chain_states(chain: ModelFallbackChain, texts: Texts) -> list[str]:
    """Lines for `/status`, unless the operator's one model is all there is."""
    is_plain = len(chain.links) == 1 and chain.current.payer is Payer.OPERATOR
    return [] if is_plain else [_describe(link, texts) for link in chain.links]


def _managed_accounts(call: Call, room: Room) -> dict[str, ProviderAccount]:
    """The accounts whose models the caller may register or refresh, by name.

    Only an owner gets the operator's, since a price that a group names must never count for the operator's key.
    """
    operators = call.services.models.operator.accounts if call.role is Role.OWNER else {}
    return {**operators, **{account.name: account for account in _groups_accounts(call, room)}}


def read_reference(call: Call, room: Room, typed: str) -> str:
    """Resolve what was typed to `account/model`. The account may be left out if only one has such a model."""
    models, available = call.services.models, available_models(call, room)
    if typed == DEFAULT or typed in available:
        return typed
    if MODEL_NAME.fullmatch(typed.partition("/")[2]) and models.resolve(room, [typed]):
        return typed
    with contextlib.suppress(ValueError):
        [only] = [each for each in available if each.partition("/")[2] == typed]
        return only
    raise Refusal("models.not_available")  # without what was typed, which may be a key in the wrong place


async def _store(call: Call, scope: Scope, persona: str, references: Sequence[str]) -> Scope:
    """Save the choice of models, and return the scope that it applies to. Naming a persona implies that scope."""
    room, value = call.room, references or None
    if persona or scope == "persona":
        if not (whose := call.personas.find(persona) if persona else call.personas.default):
            raise Refusal("models.unknown_persona")
        chains = {**room.settings[PERSONA_MODELS], whose.id: references}
        await room.store.settings.put(WHOLE_GROUP, PERSONA_MODELS.key, {who: it for who, it in chains.items() if it})
        return "persona"
    where, key = room.id if scope == "conversation" else WHOLE_GROUP, KEYS.get(scope, REPLY_MODELS.key)
    await (room.store.settings.put(where, key, value) if value else room.store.settings.remove(where, key))
    return scope


def _describe(link: ModelChainLink, texts: Texts) -> str:
    model, info = link.model, link.model.info
    is_priced = info.input_price is not None and info.output_price is not None
    facts = [
        texts(f"models.payer.{link.payer}"),
        model.context_tokens and texts("models.context", tokens=model.context_tokens),
        model.sees_images and texts("models.sees"),
        not model.calls_tools and texts("models.no_tools"),
        texts("models.prices", input=info.input_price, output=info.output_price)
        if is_priced
        else texts("models.unpriced"),
        link.breaker.is_open and texts("models.resting"),
    ]
    line = texts("models.line", name=link.reference, facts=", ".join(each for each in facts if isinstance(each, str)))
    return f"{line} {texts('models.retires', day=info.retires_on)}" if info.retires_on else line


COMMANDS = (view, list_models, choose, reset, register, refresh, log_thoughts)
