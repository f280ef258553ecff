"""Loads the language folders and looks text up by key."""

import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from locales.formatting import LocaleFormatter, needs_locale
from locales.tags import closest

DEFAULT_LANGUAGE = "en-US"
FOLDER = Path(__file__).parent


def languages() -> list[str]:
    return sorted({file.parent.name for file in FOLDER.glob("*/*.toml")})


def load_templates(language: str) -> dict[str, str]:
    """One language's templates. A key is the file's path, then the tables and the name within it."""
    templates: dict[str, str] = {}
    for file in (FOLDER / language).rglob("*.toml"):
        category = ".".join(file.relative_to(FOLDER / language).with_suffix("").parts)
        templates.update(_flatten(tomllib.loads(file.read_text("utf-8")), f"{category}."))
    return templates


def _flatten(table: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


@dataclass(frozen=True)
class Texts:
    """Looks up and fills in the texts of one language: `texts("commands.config.set.done", name=...)`."""

    language: str
    templates: Mapping[str, str]
    untranslated: frozenset[str] = frozenset()  # keys whose template, and so whose grammar, is the default language's

    def __call__(self, key: str, /, **values: object) -> str:
        if (template := self.templates.get(key)) is None:
            raise KeyError(
                f"no text has the key {key!r}. A plugin lists its own in `texts`, under {DEFAULT_LANGUAGE!r}"
            )
        if needs_locale(template):
            language = DEFAULT_LANGUAGE if key in self.untranslated else self.language
            return LocaleFormatter(language).vformat(template, (), values)
        return template.format_map(values)

    @property
    def name(self) -> str:
        return self("language.name")


class Catalog:
    """Holds the `Texts` of every language, each read on first use. What one lacks comes from the default language."""

    def __init__(self, operators_languages: Sequence[str] = ()) -> None:
        self.operators_languages = tuple(operators_languages)
        self._default_templates = load_templates(DEFAULT_LANGUAGE)
        self.default = Texts(DEFAULT_LANGUAGE, self._default_templates)
        self._loaded = {DEFAULT_LANGUAGE: self.default}
        self._added: dict[str, dict[str, str]] = {}

    @cached_property
    def languages(self) -> list[str]:
        return languages()

    @property
    def operator(self) -> Texts:
        """The texts for the command line, in the operator's language."""
        return self.preferred(self.operators_languages) or self.default

    def preferred(self, tags: Iterable[str]) -> Texts | None:
        """The texts in the first of these languages that we have."""
        language = closest(tags, self.languages)
        return self.texts(language) if language else None

    def fingerprint(self) -> str:
        """A value that changes when a translation does. It opens no file."""
        translated = (each for each in self.languages if each != DEFAULT_LANGUAGE)
        files = {str(file): file.stat() for language in translated for file in (FOLDER / language).rglob("*.toml")}
        return repr((sorted((name, stat.st_size, stat.st_mtime_ns) for name, stat in files.items()), self._added))

    def extend(self, templates: Mapping[str, Mapping[str, str]]) -> None:
        """Add a plugin's templates, by language. They never replace one of ours."""
        for language, added in templates.items():
            self._added[language] = {**added, **self._added.get(language, {})}
        self._default_templates.update({**self._added.get(DEFAULT_LANGUAGE, {}), **self._default_templates})
        self._loaded = {DEFAULT_LANGUAGE: self.default}

    def texts(self, language: str) -> Texts:
        if language not in self._loaded:
            own = {**self._added.get(language, {}), **load_templates(language)}
            untranslated = frozenset(self.default.templates.keys() - own.keys())
            self._loaded[language] = Texts(language, {**self.default.templates, **own}, untranslated)
        return self._loaded[language]
