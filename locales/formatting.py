"""Fills in the dates and plurals of a template by the rules of its language, which Babel has.

Babel and a language's data are loaded by the first template that needs them.
"""

import functools
import re
from datetime import date
from string import Formatter
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from babel import Locale

DIRECTIVE = re.compile(r"%.")
PLURAL_FORMS = re.compile(r"(?:zero|one|two|few|many|other)=")


def needs_locale(template: str) -> bool:
    """Whether it may have a date or a plural. Any other is quicker to fill with `str.format_map`."""
    return "%" in template or "other=" in template


class LocaleFormatter(Formatter):
    """Works like `str.format`, and also knows one language's plural forms and its names of weekdays and months.

    `{day:%A %d %B}` is `strftime`'s notation, but `strftime` itself knows only the language of the process.
    `{count:one=file|other=files}` picks a form by the number's CLDR category, and `other` if that has none.
    """

    def __init__(self, language: str) -> None:
        self._language = language

    def format_field(self, value: object, format_spec: str) -> str:
        if isinstance(value, date):
            format_spec = DIRECTIVE.sub(lambda found: self._date_name(value, found[0]), format_spec)
        elif isinstance(value, int | float) and (forms := plural_forms(format_spec)):
            return forms.get(_locale(self._language).plural_form(value), forms["other"])
        return format(value, format_spec)

    def _date_name(self, day: date, directive: str) -> str:
        width = "wide" if directive.isupper() else "abbreviated"
        if directive in ("%A", "%a"):
            return str(_locale(self._language).days["format"][width][day.weekday()])
        if directive in ("%B", "%b"):
            return str(_locale(self._language).months["format"][width][day.month])
        return directive


def plural_forms(format_spec: str) -> dict[str, str]:
    """The forms in `one=file|other=files`, by category. Empty for any other format."""
    if not PLURAL_FORMS.match(format_spec):
        return {}
    return {category: form for category, _, form in (each.partition("=") for each in format_spec.split("|"))}


@functools.cache
def _locale(tag: str) -> "Locale":
    """A tag that Babel does not know loses subtags from its end until it does, and at last gets English."""
    from babel import Locale, UnknownLocaleError

    try:
        return Locale.parse(tag or "en", sep="-")
    except (UnknownLocaleError, ValueError):
        return _locale(tag.rpartition("-")[0])
