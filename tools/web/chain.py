"""Asks engines in their order, until one has an answer."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable
from contextlib import nullcontext
from typing import TypeVar

from locales import Refusal
from tools.context import BillingRate, ToolBudget

log = logging.getLogger(__name__)


class WebToolEngine:
    """Base class of search and fetch engines, with the name, timeout and price that a chain needs."""

    name: str
    seconds: float  # after which the next one is asked
    rate: BillingRate | None = None  # for one request, if it costs money


class WebEngineError(Exception):
    """An engine has failed through no fault of the request. The reason is logged, so it holds no URL and no query."""


class NoFallbackRefusal(Refusal):
    """A refusal that ends the chain, so that no further engine is tried."""


E = TypeVar("E", bound=WebToolEngine)
T = TypeVar("T")


async def first_answer(
    engines: Iterable[E], ask: Callable[[E], Awaitable[T]], spending: ToolBudget, if_all_fail: Refusal
) -> T:
    """Ask each engine in turn, and return the first answer.

    An engine raises `Refusal` to say why a request has no answer. If none does better, the model reads the last. At a
    budget's limit, an engine that costs money is passed over.
    """
    verdict = if_all_fail
    for engine in engines:
        charged = spending.charging(engine.rate, unless=WebEngineError) if engine.rate else nullcontext()
        try:
            async with charged, asyncio.timeout(engine.seconds):
                return await ask(engine)
        except NoFallbackRefusal:
            raise
        except Refusal as refusal:
            verdict = refusal
        except (WebEngineError, TimeoutError) as failure:
            log.warning("engine_failed engine=%s cause=%r", engine.name, str(failure) or "timeout")
        except Exception:
            log.exception("engine_crashed engine=%s", engine.name)
    raise verdict
