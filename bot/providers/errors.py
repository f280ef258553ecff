"""Sorts what providers answer into the few kinds of failure that call for different handling."""

import re
from datetime import UTC
from email.utils import parsedate_to_datetime
from enum import StrEnum
from typing import Any

import httpx
import orjson

from bot.core.clock import SECOND, system_clock, to_milliseconds
from locales import Texts
from repositories.spending.records import SpendingLimit

LONGEST_DETAIL = 400
TOO_LONG = re.compile(
    r"context[ _](length|window|size|limit)|(prompt|input|request|message)s? (is |are )?too (long|large)"
    r"|reduce the length|maximum (prompt|model) length|input token count|too many tokens",
    re.IGNORECASE,
)
# Worded as a rate limit, but this one request is over a whole minute's allowance, so waiting cannot help.
OVER_MINUTE_QUOTA = re.compile(r"request too large for", re.IGNORECASE)
NO_CREDIT = re.compile(r"insufficient[ _](quota|credit|balance|funds)|credit balance is too low", re.IGNORECASE)
SPENDING_LIMIT = re.compile(r"(key|budget).*limit exceeded", re.IGNORECASE)  # OpenRouter says so with HTTP 403
FLAGGED = re.compile(r"moderation|flagged|content[ _](policy|filter|management)|guardrail|request blocked", re.I)
RETRY_DELAY = re.compile(rb'"retryDelay":\s*"(\d+(?:\.\d+)?)s"')  # Gemini's, which is in no header
BAD_KEY = re.compile(r"API key (not valid|expired)")  # Gemini says so with HTTP 400


class ModelErrorKind(StrEnum):
    """The reasons why a model call can fail. Retries, fallbacks and error messages depend on it."""

    UNREACHABLE = "unreachable"
    UNAUTHORISED = "unauthorised"
    NO_CREDIT = "no_credit"
    RATE_LIMITED = "rate_limited"
    NOT_FOUND = "not_found"
    TOO_LONG = "too_long"
    REJECTED = "rejected"
    FILTERED = "filtered"
    SERVER = "server"
    STALLED = "stalled"
    CUT = "cut"
    OVER_BUDGET = "over_budget"


TRANSIENT_ERRORS = frozenset(
    {ModelErrorKind.UNREACHABLE, ModelErrorKind.RATE_LIMITED, ModelErrorKind.SERVER, ModelErrorKind.CUT}
)
KIND_BY_STATUS = {
    401: ModelErrorKind.UNAUTHORISED,
    402: ModelErrorKind.NO_CREDIT,
    403: ModelErrorKind.UNAUTHORISED,
    404: ModelErrorKind.NOT_FOUND,
    408: ModelErrorKind.SERVER,
    413: ModelErrorKind.TOO_LONG,
    429: ModelErrorKind.RATE_LIMITED,
}


class ModelError(Exception):
    """A failed model call. `detail` is the provider's own words: for the operator, never for a chat."""

    def __init__(self, kind: ModelErrorKind, detail: str, retry_after: float | None = None, status: int = 0) -> None:
        self.status = status  # of HTTP, if that is what failed
        self.kind, self.detail, self.retry_after = kind, " ".join(detail.split())[:LONGEST_DETAIL], retry_after
        super().__init__(f"{kind}: {self.detail}")

    def advice(self, texts: Texts) -> str:
        return texts(f"operator.model.{self.kind}", cause=self.detail)


class PrivateAccountModelError(ModelError):
    """A failed call on a group's or a member's own account.

    The provider's words may quote a secret, so none are kept.
    """

    def __init__(self, error: ModelError) -> None:
        super().__init__(error.kind, "on a key that is not the operator's", error.retry_after)

    def advice(self, texts: Texts) -> str:
        return texts("models.operator.not_yours")


class OverBudget(ModelError):
    """A call was not made because a spending limit is reached."""

    def __init__(self, limit: SpendingLimit, day: int) -> None:
        self.limit, self.day = limit, day
        self.reason = (
            f"{ModelErrorKind.OVER_BUDGET}_{limit.whose}_{limit.period}"  # of a failed turn, or a refused message
        )
        super().__init__(
            ModelErrorKind.OVER_BUDGET, f"the {limit.whose}'s limit on {limit.unit} for the {limit.period}"
        )


class NearBudgetLimit(ModelError):
    """A call was not made because a spending limit is near. The chain goes on with its link's `near_limit` models."""

    def __init__(self) -> None:
        super().__init__(ModelErrorKind.OVER_BUDGET, "a limit is near")


def error_from_status(status: int, body: bytes, headers: httpx.Headers) -> ModelError:
    try:
        detail = _describe(orjson.loads(body))
    except orjson.JSONDecodeError:
        detail = body.decode("utf-8", "replace")
    return ModelError(_classify(status, detail), f"HTTP {status}: {detail}", _retry_after(headers, body), status)


def error_from_event(error: Any) -> ModelError:
    """Build the error for a failure that is reported after HTTP 200."""
    codes = (str(error.get(key)) for key in ("status_code", "code", "status")) if isinstance(error, dict) else ()
    status = next((int(code) for code in codes if re.fullmatch(r"[45]\d\d", code)), 500)
    detail = _describe(error)
    return ModelError(_classify(status, detail), detail, _retry_after(httpx.Headers(), orjson.dumps(error)))


def _classify(status: int, detail: str) -> ModelErrorKind:
    if NO_CREDIT.search(detail) or (status == 403 and SPENDING_LIMIT.search(detail)):
        return ModelErrorKind.NO_CREDIT
    if BAD_KEY.search(detail):
        return ModelErrorKind.UNAUTHORISED
    if status in (400, 403) and FLAGGED.search(detail):
        return ModelErrorKind.FILTERED
    if (OVER_MINUTE_QUOTA if status == 429 else TOO_LONG).search(detail):
        return ModelErrorKind.TOO_LONG
    return KIND_BY_STATUS.get(status, ModelErrorKind.SERVER if status >= 500 else ModelErrorKind.REJECTED)


def _describe(error: Any) -> str:
    if not isinstance(error, dict):
        return str(error)
    if isinstance(error.get("error"), dict):
        return _describe(error["error"])
    words = [error.get(key) for key in ("error", "code", "message", "detail")]
    if isinstance(metadata := error.get("metadata"), dict):
        # Where OpenRouter puts what the provider behind it said. Its `flagged_input` quotes the chat.
        words += [metadata.get("error_type"), "flagged_input" in metadata and "(flagged)", metadata.get("raw")]
    return " ".join(map(str, filter(None, words))) or str(error)


def _retry_after(headers: httpx.Headers, body: bytes) -> float | None:
    if delay := RETRY_DELAY.search(body):
        return float(delay[1])
    value = headers.get("retry-after", "")
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    try:
        moment = parsedate_to_datetime(value)
    except (ValueError, OverflowError):
        return None
    return max(to_milliseconds(moment.replace(tzinfo=moment.tzinfo or UTC)) - system_clock(), 0) / SECOND
