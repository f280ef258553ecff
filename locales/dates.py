"""Writes the names of weekdays and months in a text's own language. `strftime` knows only that of the process."""

import re
from collections.abc import Mapping
from datetime import date
from string import Formatter

DIRECTIVE = re.compile(r"%.")
NAMES = {"%A": "weekdays", "%a": "short_weekdays", "%B": "months", "%b": "short_months"}


class DateNaming(Formatter):
    def __init__(self, templates: Mapping[str, str]) -> None:
        self._templates = templates

    def format_field(self, value: object, format_spec: str) -> str:
        if isinstance(value, date):
            format_spec = DIRECTIVE.sub(lambda found: self._name(value, found[0]), format_spec)
        return format(value, format_spec)

    def _name(self, day: date, directive: str) -> str:
        if not (names := NAMES.get(directive)):
            return directive
        index = day.weekday() if names.endswith("weekdays") else day.month - 1
        return self._templates[f"language.{names}"].split(",")[index].strip()
