"""Defines the types of value that a setting can have."""

import contextlib
import math
import re
import zoneinfo
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

from bot.core.timeparse.zones import zone_named
from locales import Refusal, Texts

T = TypeVar("T")
YES, NO = ("on", "true", "yes", "1"), ("off", "false", "no", "0")
PHRASE_SEPARATOR = re.compile(r"[\n,，、]")


class SettingType(Protocol[T]):
    """Parses what a person typed for a setting, shows a stored value, and says what input it expects."""

    def parse(self, typed: str) -> T:
        """Raise ValueError if it is not such a value."""

    def show(self, value: T) -> str:
        """Write a value as it would be typed."""

    def expects(self, texts: Texts) -> str:
        """Say what may be typed."""

    def suggestions(self) -> Sequence[str]:
        """Return the values that autocomplete offers."""


@dataclass(frozen=True)
class Switch:
    """Accepts on or off, and synonyms such as yes and no."""

    def parse(self, typed: str) -> bool:
        if typed.casefold() not in YES + NO:
            raise ValueError(typed)
        return typed.casefold() in YES

    def show(self, value: bool) -> str:
        return YES[0] if value else NO[0]

    def expects(self, texts: Texts) -> str:
        return texts("settings.kinds.switch")

    def suggestions(self) -> Sequence[str]:
        return YES[0], NO[0]


@dataclass(frozen=True)
class WholeNumber:
    """Accepts an integer from `minimum` to `maximum`."""

    minimum: int
    maximum: int

    def parse(self, typed: str) -> int:
        if not self.minimum <= (value := int(typed)) <= self.maximum:
            raise ValueError(typed)
        return value

    def show(self, value: int) -> str:
        return str(value)

    def expects(self, texts: Texts) -> str:
        return texts("settings.kinds.whole_number", minimum=self.minimum, maximum=self.maximum)

    def suggestions(self) -> Sequence[str]:
        return ()


@dataclass(frozen=True)
class NumberOrAuto:
    """Accepts a number in a range, or `auto`, which is stored as None and leaves the choice to its recipient."""

    minimum: float
    maximum: float

    def parse(self, typed: str) -> float | None:
        if typed.casefold() == "auto":
            return None
        value = float(typed.replace(",", "."))
        if math.isnan(value) or not self.minimum <= value <= self.maximum:
            raise ValueError(typed)
        return value

    def show(self, value: float | None) -> str:
        return "auto" if value is None else f"{value:g}"

    def expects(self, texts: Texts) -> str:
        return texts("settings.kinds.number_or_auto", minimum=self.minimum, maximum=self.maximum)

    def suggestions(self) -> Sequence[str]:
        return ("auto",)


@dataclass(frozen=True)
class Text:
    """Accepts any text of up to `longest` characters."""

    longest: int

    def parse(self, typed: str) -> str:
        if len(typed) > self.longest:
            raise ValueError(typed)
        return typed

    def show(self, value: str) -> str:
        return value

    def expects(self, texts: Texts) -> str:
        return texts("settings.kinds.text", longest=self.longest)

    def suggestions(self) -> Sequence[str]:
        return ()


@dataclass(frozen=True)
class NameList:
    """Accepts up to `most` identifiers, separated by commas or spaces."""

    most: int

    def parse(self, typed: str) -> Sequence[str]:
        names = list(dict.fromkeys(typed.replace(",", " ").split()))
        if len(names) > self.most or not all(re.fullmatch(r"[\w-]{1,64}", name) for name in names):
            raise ValueError(typed)
        return names

    def show(self, value: Sequence[str]) -> str:
        return ", ".join(value)

    def expects(self, texts: Texts) -> str:
        return texts("settings.kinds.names")

    def suggestions(self) -> Sequence[str]:
        return ()


@dataclass(frozen=True)
class PhraseList(NameList):
    """Accepts up to `most` phrases, separated by commas."""

    longest: int

    def parse(self, typed: str) -> Sequence[str]:
        phrases = split_phrases(typed)
        if len(phrases) > self.most or any(len(phrase) > self.longest for phrase in phrases):
            raise ValueError(typed)
        return phrases

    def expects(self, texts: Texts) -> str:
        return texts("settings.kinds.phrases", most=self.most, longest=self.longest)


@dataclass(frozen=True)
class Choice:
    """Accepts one of a list of options, in any case."""

    options: Callable[[], Sequence[str]]  # a function that lists them, as in `Choice(lambda: ["easy", "hard"])`

    def parse(self, typed: str) -> str:
        for option in self.options():
            if option.casefold().replace(" ", "_") == typed.casefold().replace(" ", "_"):
                return option
        raise ValueError(typed)

    def show(self, value: str) -> str:
        return value

    def expects(self, texts: Texts) -> str:
        return texts("settings.kinds.choice", options=", ".join(self.options()))

    def suggestions(self) -> Sequence[str]:
        return self.options()


@dataclass(frozen=True)
class TimeZoneChoice(Choice):
    """Accepts the name of an IANA time zone, such as `Europe/Lisbon`, or of its city."""

    options: Callable[[], Sequence[str]] = lambda: sorted(zoneinfo.available_timezones())

    def parse(self, typed: str) -> str:
        with contextlib.suppress(ValueError):
            return super().parse(typed)
        try:
            return zone_named(typed)
        except Refusal:
            raise ValueError(typed) from None

    def expects(self, texts: Texts) -> str:
        return texts("settings.kinds.time_zone")


def split_phrases(typed: str) -> list[str]:
    """Read phrases such as trigger words, with commas or line breaks between them."""
    return list(dict.fromkeys(" ".join(each.split()) for each in PHRASE_SEPARATOR.split(typed) if each.strip()))
