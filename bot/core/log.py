"""Writes structured log records: an event's name, and fields beside it."""

import logging

FIELDS = "fields"
PRIVATE_FIELDS = frozenset({"text"})  # written only if the operator asks for message text


class Log:
    """A logger that takes an event's name and keyword fields, as in `log.info("turn_done", seconds=2)`."""

    def __init__(self, name: str) -> None:
        self._logger = logging.getLogger(name)

    def debug(self, event: str, /, **fields: object) -> None:
        self._logger.debug(event, extra={FIELDS: fields})

    def info(self, event: str, /, **fields: object) -> None:
        self._logger.info(event, extra={FIELDS: fields})

    def warning(self, event: str, /, **fields: object) -> None:
        self._logger.warning(event, extra={FIELDS: fields})

    def error(self, event: str, /, **fields: object) -> None:
        self._logger.error(event, extra={FIELDS: fields})

    def exception(self, event: str, /, **fields: object) -> None:
        """Log an error with its traceback, for a fault of our own."""
        self._logger.exception(event, extra={FIELDS: fields})
