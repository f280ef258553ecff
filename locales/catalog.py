"""Loads the language folders and looks text up by key."""

import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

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
    """The text of one language: `texts("commands.config.set.done", name=...)`."""

    language: str
    templates: Mapping[str, str]

    def __call__(self, key: str, /, **values: object) -> str:
        return self.templates[key].format_map(values)


class Catalog:
    """Reads each language on first use. What a language lacks comes from the default one."""

    def __init__(self) -> None:
        self._default_templates = load_templates(DEFAULT_LANGUAGE)
        self.default = Texts(DEFAULT_LANGUAGE, self._default_templates)
        self._loaded = {DEFAULT_LANGUAGE: self.default}
        self._added: dict[str, dict[str, str]] = {}

    def extend(self, templates: Mapping[str, Mapping[str, str]]) -> None:
        """Add a plugin's templates, by language. None replaces one of ours."""
        for language, added in templates.items():
            self._added[language] = {**added, **self._added.get(language, {})}
        self._default_templates.update({**self._added.get(DEFAULT_LANGUAGE, {}), **self._default_templates})
        self._loaded = {DEFAULT_LANGUAGE: self.default}

    def texts(self, language: str) -> Texts:
        if language not in self._loaded:
            own = {**self._added.get(language, {}), **load_templates(language)}
            self._loaded[language] = Texts(language, {**self.default.templates, **own})
        return self._loaded[language]
