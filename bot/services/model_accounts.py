"""Adds the API keys that groups and members bring, and keeps each account's list of models up to date."""

import asyncio
import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from bot.chat.model_selection import ModelSelector
from bot.chat.rooms import Room
from bot.core.clock import DAY, HOUR, MINUTE, Clock
from bot.core.log import Log
from bot.core.rate_limiter import RateLimiter
from bot.providers.account import ProviderAccount
from bot.providers.catalogue import MOST_LISTED, LearnedModelInfo, ModelInfo, ModelListing
from bot.providers.errors import ModelError, ModelErrorKind
from bot.providers.private_accounts import AccountRequest
from bot.services.model_trial import run_trial
from locales import Refusal, Texts
from repositories.installation.state import InstallationStateRepository
from repositories.spending.records import Payer
from repositories.storage import Storage
from tools.registry import OfferedTool

log = Log(__name__)
DEADLINE_SECONDS = 120
REQUESTS_OF_A_GROUP, OF_EVERYONE = 20, 1000  # trials and refreshes, in an hour
WAIT_MINUTES = 15


@dataclass(frozen=True)
class PendingKeyRequest:
    """A request to add a model account, waiting for its key to arrive in a direct message."""

    request: AccountRequest
    offers: Sequence[OfferedTool]  # of the conversation where it was made
    until: int


class ModelAccountService:
    """Tests and stores model accounts, and records the models that are listed or registered for each."""

    def __init__(self, models: ModelSelector, storage: Storage, clock: Clock) -> None:
        self._models, self._storage, self._clock = models, storage, clock
        self._requests = RateLimiter(REQUESTS_OF_A_GROUP, OF_EVERYONE, HOUR)
        self._awaiting_keys: dict[str, PendingKeyRequest] = {}  # by member
        self._refresh_at = 0

    async def add(self, request: AccountRequest, offers: Sequence[OfferedTool], texts: Texts) -> None:
        """Store the account, but only if each of its keys passes a trial with these tools."""
        own, group_id = self._models.own, request.group_id
        self._count_request(group_id)
        if request.url:
            await own.guard.check(request.url)
        stored = own.seal(request)
        if not (account := own.unseal(group_id, stored)):
            raise Refusal("vault.key_lost")
        cut_at = await _test(account, request.model, offers, texts)
        learned = LearnedModelInfo()
        with contextlib.suppress(Refusal):  # not every server has a list
            listed = await _listing(account)
            wanted = {name: info for name, info in listed.items() if name == request.model or not stored.member_id}
            learned = learned.relisted(wanted, self._clock())
        keys = self._storage.group(group_id).model_keys
        for earlier in await keys.all():  # a new key to the same account keeps what was registered
            if (earlier.member_id, earlier.name, earlier.host) == (stored.member_id, stored.name, stored.host):
                learned = LearnedModelInfo.model_validate_json(earlier.learned).relisted(
                    learned.listed, learned.listed_at
                )
        if cut_at:
            learned = learned.registering(request.model, ModelInfo(context_tokens=cut_at))
        await keys.put(replace(stored, learned=learned.dump()), self._clock())

    def await_key(self, member_id: str, request: AccountRequest, offers: Sequence[OfferedTool]) -> None:
        now = self._clock()
        self._awaiting_keys = {member: each for member, each in self._awaiting_keys.items() if each.until > now}
        self._awaiting_keys[member_id] = PendingKeyRequest(request, offers, now + WAIT_MINUTES * MINUTE)

    def awaited(self, member_id: str) -> PendingKeyRequest | None:
        awaited = self._awaiting_keys.get(member_id)
        return awaited if awaited and awaited.until > self._clock() else None

    async def finish(self, member_id: str, keys: str, texts: Texts) -> AccountRequest:
        if not (awaited := self.awaited(member_id)):
            raise Refusal("models.no_key_awaited")
        await self.add(awaited.request.with_keys(keys), awaited.offers, texts)
        self._awaiting_keys.pop(member_id, None)
        return awaited.request

    async def register(self, room: Room, account: ProviderAccount, model: str, info: ModelInfo) -> None:
        if len(account.learned.registered) >= MOST_LISTED:
            raise Refusal("models.too_many_models", most=MOST_LISTED)
        await self._save(room, account, account.learned.registering(model, info))

    async def refresh(self, room: Room, account: ProviderAccount) -> int:
        """Fetch and store the account's list of models, and return how many it has."""
        self._count_request(room.group.id)
        listed = await _listing(account)
        await self._save(room, account, account.learned.relisted(listed, self._clock()))
        return len(listed)

    async def run_maintenance(self) -> None:
        """Take in what other processes have learned of the operator's accounts, and ask hosted ones once a day."""
        accounts = self._models.operator.accounts.values()
        await load_learned(accounts, self._storage.state)
        if (now := self._clock()) < self._refresh_at:
            return
        self._refresh_at = now + HOUR
        for account in accounts:
            if account.uses_official_url and account.learned.listed_at < now - DAY:
                with contextlib.suppress(Refusal):
                    listed = await _listing(account)
                    await self._save_operators(account, account.learned.relisted(listed, now))

    async def _save(self, room: Room, account: ProviderAccount, learned: LearnedModelInfo) -> None:
        if account.payer is Payer.OPERATOR:
            await self._save_operators(account, learned)
        else:
            await room.store.model_keys.learn(account.name, learned.dump())

    async def _save_operators(self, account: ProviderAccount, learned: LearnedModelInfo) -> None:
        await self._storage.state.put(_state_key(account), learned.dump())
        account.learn(learned)

    def _count_request(self, group_id: str) -> None:
        if not self._requests.take(group_id, self._clock()):
            raise Refusal("models.too_often")


async def load_learned(accounts: Iterable[ProviderAccount], state: InstallationStateRepository) -> None:
    """Give the operator's accounts the models that were listed or registered for them."""
    for account in accounts:
        if kept := await state.get(_state_key(account)):
            account.learn(LearnedModelInfo.model_validate_json(kept))


def _state_key(account: ProviderAccount) -> str:
    return f"models/{account.name}"


async def _test(account: ProviderAccount, model: str, offers: Sequence[OfferedTool], texts: Texts) -> int | None:
    """Run the trial with each key. Return the size at which the server silently cuts prompts, if it does."""
    for number, client in enumerate(account.clients(model), 1):
        try:
            async with asyncio.timeout(DEADLINE_SECONDS):
                result = await run_trial(client, offers, texts)
        except (ModelError, TimeoutError) as error:
            fault = error.kind if isinstance(error, ModelError) else ModelErrorKind.STALLED
            raise Refusal("models.trial_failed", key=number, reason=texts(f"models.fault.{fault}")) from None
    return result.cut_at


async def _listing(account: ProviderAccount) -> ModelListing:
    try:
        async with asyncio.timeout(DEADLINE_SECONDS):
            return await account.fetch_listing()
    except (ModelError, TimeoutError) as error:
        log.warning("model_list_failed", account=account.name, cause=repr(error))
        raise Refusal("models.no_list", name=account.name) from None
