"""Holds all text for people and for the model: one folder a language, one TOML file a category."""

from locales.catalog import DEFAULT_LANGUAGE, Catalog, Texts, languages
from locales.errors import Refusal, SetupError

__all__ = ["DEFAULT_LANGUAGE", "Catalog", "Refusal", "SetupError", "Texts", "languages"]
