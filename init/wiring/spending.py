"""Sets the meter up with the operator's caps, and finds the prices of what is not a language model."""

from collections.abc import Iterable

from pydantic import SecretStr

from bot.config.budgets import parse_budget
from bot.core.clock import Clock
from bot.providers.account import ProviderAccount
from bot.providers.catalogue import UNKNOWN, ModelCatalogue, ModelInfo
from bot.providers.media_catalogue import find_media_model
from bot.providers.registry import PROVIDERS
from bot.providers.spending import prices
from bot.providers.spending.caps import SpendingCaps
from bot.providers.spending.enforcement import SpendingMeter
from init.environment import Environment
from repositories.spending.records import Period, SpendingLimit, Unit, Whose
from tools.addresses import is_on_own_network
from tools.context import BillingRate
from tools.images import novelai
from tools.video.backend import VideoBackend
from tools.voice import elevenlabs


def make_meter(environment: Environment, clock: Clock) -> SpendingMeter:
    def cap(typed: str, whose: Whose) -> tuple[SpendingLimit, ...]:
        return parse_budget(typed, whose, is_operators=True)

    def allowance(unit: Unit, amount: int) -> SpendingLimit:
        return SpendingLimit(Whose.GROUP, Period.DAY, unit, amount, is_operators=True)

    caps = SpendingCaps(
        installation=cap(environment.budget_installation, Whose.INSTALLATION),
        per_group=cap(environment.budget_group, Whose.GROUP) + cap(environment.budget_member, Whose.MEMBER),
        personal=cap(environment.budget_personal, Whose.GROUP),
        exempt=frozenset(environment.budget_exempt_groups),
        paid_calls=allowance(Unit.PAID_CALLS, environment.paid_calls_a_day),
        transcribed=allowance(Unit.SECONDS, environment.transcribed_minutes_a_day * 60),
    )
    return SpendingMeter(caps, clock)


def embedding_rate(environment: Environment) -> BillingRate:
    """Return the price of one embedded token."""
    model = environment.embeddings
    url, key = environment.embeddings_base_url, environment.embeddings_api_key
    own = _if_own_server(url, key) if url else _if_own_server(environment.llm_base_url, key or environment.llm_api_key)
    known = (environment.embeddings_price, *(info.input_price for info in _catalogued(model)), own)
    return _rate("embedding", model, known, prices.ASSUMED_EMBEDDING, per=prices.MILLION)


def image_rate(environment: Environment, accounts: Iterable[ProviderAccount] = ()) -> BillingRate:
    """Return the price of one picture. An owner may have registered it on one of the operator's `accounts`."""
    model, is_comfyui = environment.image_model or "", environment.image_provider == "comfyui"
    if environment.image_provider == "novelai":
        model = model or novelai.DEFAULT_MODEL
    registered = (account.learned.registered.get(model, UNKNOWN).image_price for account in accounts)
    own = _if_own_server(environment.image_base_url, environment.image_api_key)
    known = (environment.image_price, *registered, 0 if is_comfyui else find_media_model(model).picture_price, own)
    return _rate("image", model or "comfyui", known, prices.ASSUMED_PICTURE)


def video_rate(environment: Environment, backend: VideoBackend | None) -> BillingRate:
    """Return the price of one second of video."""
    model, is_comfyui = backend.model if backend else "", environment.video_provider == "comfyui"
    own = _if_own_server(backend.client.base_url, environment.video_api_key) if backend and is_comfyui else None
    known = (environment.video_price, find_media_model(model).video_price, own)
    return _rate("video", model or "comfyui", known, prices.ASSUMED_VIDEO)


def voice_rate(environment: Environment) -> BillingRate:
    """Return the price of one spoken character."""
    model = environment.voice_model or (elevenlabs.DEFAULT_MODEL if environment.voice_provider == "elevenlabs" else "")
    own = _if_own_server(environment.voice_base_url, environment.voice_api_key)
    known = (environment.voice_price, find_media_model(model).speech_price, own)
    return _rate("speech", model, known, prices.ASSUMED_SPEECH, per=prices.MILLION)


def transcription_rate(environment: Environment) -> BillingRate:
    """Return the price of one transcribed second."""
    model = environment.transcription_model or ""
    own = _if_own_server(environment.transcription_base_url, environment.transcription_api_key)
    known = (environment.transcription_price, find_media_model(model).transcription_price, own)
    return _rate("transcription", model, known, prices.ASSUMED_TRANSCRIPTION, per=60)


def search_rate(environment: Environment) -> BillingRate:
    """Return the price of one search with the Brave API."""
    return _rate("search", "brave", (environment.search_price,), prices.ASSUMED_SEARCH)


def fetch_rate(environment: Environment, engine: str, url: str) -> BillingRate | None:
    """Return the price of one page from a remote browser. None for one that the operator runs, even with a token."""
    if is_on_own_network(url) and environment.fetch_price is None:
        return None
    return _rate("fetch", engine, (environment.fetch_price,), prices.ASSUMED_FETCH)


def _if_own_server(url: str | None, key: SecretStr | None) -> float | None:
    """Return the price 0 for a server that is on the operator's own network and needs no key."""
    return 0 if url and not key and is_on_own_network(url) else None


def _catalogued(model: str) -> list[ModelInfo]:
    catalogue = ModelCatalogue()
    return [catalogue.find(name, model) for name, provider in PROVIDERS.items() if provider.is_hosted]


def _rate(purpose: str, model: str, known: tuple[float | None, ...], assumed: float, per: int = 1) -> BillingRate:
    price = next((each for each in known if each is not None), None)
    return BillingRate(purpose, model, (assumed if price is None else price) / per, is_assumed=price is None)
