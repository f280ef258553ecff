"""Writes log records to standard error, one a line, with no secrets and by default no message text."""

import logging
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import partial

import orjson

from bot.core.log import FIELDS, PRIVATE_FIELDS
from init.environment import Environment
from locales import Texts
from repositories.db.database import StorageError

OUR_PACKAGES = ("bot", "init", "repositories", "tools")
RECONNECTING_LOGGERS = ("discord.shard", "discord.gateway")  # a lost connection needs no traceback
NEEDS_NO_QUOTES = re.compile(r"[\w:/.@#+-]+")
SHORTEST_SECRET = 7  # people give local servers keys such as "x" or "ollama"
HIDDEN = "[secret]"


def redact(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        if len(secret) >= SHORTEST_SECRET:
            text = text.replace(secret, HIDDEN)
    return text


def explain_storage_error(environment: Environment, texts: Texts, error: StorageError) -> str:
    return texts(f"operator.database.{'unreachable' if environment.postgres_url else 'failed'}", cause=error)


class StructuredFormatter(logging.Formatter):
    """Formats a record as `name=value` pairs or as JSON, and redacts secrets and private fields."""

    def __init__(self, environment: Environment, texts: Texts, secrets: Iterable[str] = ()) -> None:
        super().__init__()
        self._explain = partial(explain_storage_error, environment, texts)
        self._as_json, self._secrets = (
            environment.log_format == "json",
            list(dict.fromkeys([*environment.secrets, *secrets])),
        )
        self._is_debugging = environment.log_level == "debug"
        self._withheld = frozenset() if environment.log_message_text else PRIVATE_FIELDS

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        head = {"time": time, "level": record.levelname, "logger": record.name, "event": record.getMessage()}
        given = getattr(record, FIELDS, {})
        fields = {name: value for name, value in given.items() if value is not None and name not in self._withheld}
        trace = {"traceback": self.formatException(record.exc_info)} if record.exc_info else {}
        if record.exc_info and record.name.startswith(RECONNECTING_LOGGERS):
            trace, fields["cause"] = {}, repr(record.exc_info[1])
        if isinstance(error := record.exc_info[1] if record.exc_info else fields.get("cause"), StorageError):
            fields = {name: value for name, value in fields.items() if name != "cause"}
            trace, fields["advice"] = trace if self._is_debugging else {}, self._explain(error)
        if self._as_json:
            return redact(orjson.dumps(head | fields | trace, default=str).decode(), self._secrets)
        line = " ".join([*head.values(), *(f"{name}={_quoted(value)}" for name, value in fields.items())])
        return redact("\n".join([line, *trace.values()]), self._secrets)


def _quoted(value: object) -> str:
    text = str(value)
    return text if NEEDS_NO_QUOTES.fullmatch(text) else orjson.dumps(text).decode()


def configure_logging(environment: Environment, texts: Texts, default_level: str, secrets: Iterable[str] = ()) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(StructuredFormatter(environment, texts, secrets))
    # Libraries stay at warnings: below that, they log whole payloads.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for package in OUR_PACKAGES:
        logging.getLogger(package).setLevel((environment.log_level or default_level).upper())
