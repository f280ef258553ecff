"""`/model key`, `mykey`, `secret` and `forget` manage the API keys and endpoints of a group or a member."""

import re
from collections.abc import Mapping
from typing import Annotated

from bot.chat.model_selection import allows_member_key
from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import Autocomplete, InForm, OptionSuggestion, command
from bot.core.messages import IncomingMessage
from bot.providers.private_accounts import AccountRequest
from bot.services.model_accounts import WAIT_MINUTES, ModelAccountService
from locales import Refusal
from repositories.records import Role

CUSTOM = "custom"  # the name of an account at an address of its own, unless it is given one
LIKE_A_KEY = re.compile(r"(?!.*://)[!-~]{20,}")


def bare_key_as_command(accounts: ModelAccountService, message: IncomingMessage) -> str | None:
    """Turn a key that we asked for, sent without its command, into `/model secret`.

    As an ordinary message it would be stored and put in a prompt.
    """
    text = message.text.strip()
    is_key = message.channel.is_direct and accounts.awaited(message.author.id) and LIKE_A_KEY.fullmatch(text)
    return f"/model secret {text}" if is_key else None


async def _providers(call: Call, typed: Mapping[str, str]) -> list[OptionSuggestion]:
    names = call.services.models.own.providers
    return [OptionSuggestion(name, name) for name in names if typed["provider"].casefold() in name]


async def _accounts(call: Call, typed: Mapping[str, str]) -> list[OptionSuggestion]:
    names = (key.name for key in await call.room.store.model_keys.all() if not key.member_id)
    return [OptionSuggestion(name, name) for name in names if typed["name"].casefold() in name]


async def _check_before_form(call: Call, given: Mapping[str, str]) -> Mapping[str, str]:
    """Check the provider, and refuse if others can read the chat: without forms, the key would be typed there."""
    if call.caller.is_visible_to_others:
        raise Refusal("models.overheard" if given.get("key") else "models.model_first")
    call.services.models.own.provider(given.get("provider", "").casefold())
    return {"key": ""}


ProviderName = Annotated[str, Autocomplete(_providers)]
ModelName = Annotated[str, InForm(longest=500)]
Secret = Annotated[str, InForm(longest=2000, may_be_empty=True)]


@command("model key", role=Role.ADMIN, prefill=_check_before_form)
async def add_groups(
    call: Call, provider: ProviderName, model: ModelName, key: Secret = "", url: Secret = "", name: str = ""
) -> Reply:
    return await _apply(call, None, name, provider, model, key, url)


@command("model mykey", prefill=_check_before_form)
async def add_members(
    call: Call, provider: ProviderName, model: ModelName, key: Secret = "", url: Secret = ""
) -> Reply:
    return await _apply(call, call.caller.member.id, "", provider, model, key, url)


@command("model secret")
async def give_key(call: Call, key: str) -> Reply:
    """Take the key for a `/model key` or `/model mykey` that the caller began in a group.

    It needs no role, since it is given in a direct chat that is not in the group.
    """
    if call.caller.is_visible_to_others:
        raise Refusal("models.overheard")
    keys = "" if key.casefold() == "none" else key
    return _added(call, await call.services.model_accounts.finish(call.caller.member.id, keys, call.texts))


@command("model forget")
async def forget(call: Call, name: Annotated[str, Autocomplete(_accounts)] = "") -> Reply:
    if name and call.role < Role.ADMIN:
        raise Refusal("commands.errors.needs_admin")
    member_id = None if name else call.caller.member.id
    if not await call.room.store.model_keys.remove(member_id=member_id, name=name.casefold()):
        raise Refusal("models.no_such_key" if name else "models.no_key_of_yours")
    return Reply(call.texts("commands.model.forget.done"))


async def _apply(call: Call, member_id: str | None, name: str, provider: str, model: str, key: str, url: str) -> Reply:
    model, *rest = model.split(maxsplit=1)  # typed as text, the model takes the rest of the line
    key, provider, accounts = key or "".join(rest), provider.casefold(), call.services.model_accounts
    is_exposed = bool(key) and call.caller.is_visible_to_others
    try:
        if member_id and not allows_member_key(call.room, has_url=bool(url)):
            raise Refusal("models.no_consent", value="endpoints" if url else "providers")
        name = name.casefold() or (CUSTOM if url and provider == "openai" else provider)
        request = AccountRequest(
            call.room.group.id, member_id, name, call.services.models.own.provider(provider), model, url
        )
    except Refusal:
        if is_exposed:  # that matters more than any other slip
            raise Refusal("models.overheard") from None
        raise
    offers = await call.services.tool_preview.potential_offers(call.actor)
    if call.caller.is_visible_to_others:
        accounts.await_key(call.caller.member.id, request, offers)
        how = call.texts("commands.model.secret.how", minutes=WAIT_MINUTES)
        return Reply(f"{call.texts('models.overheard')} {how}" if is_exposed else how, is_error=is_exposed)
    if not key and not url:
        raise Refusal("models.needs_key")
    await accounts.add(request.with_keys(key), offers, call.texts)
    return _added(call, request)


def _added(call: Call, request: AccountRequest) -> Reply:
    which = "mykey" if request.member_id else "key"
    return Reply(call.texts(f"commands.model.{which}.done", name=f"{request.name}/{request.model}"))


COMMANDS = (add_groups, add_members, give_key, forget)
