"""Rewords the texts that the dashboard shares with chat commands, where those would send a reader to a command."""

from collections import ChainMap
from dataclasses import replace

from locales import Texts

PREFIX = "dashboard.instead_of."


def for_dashboard(texts: Texts) -> Texts:
    """The same texts, with each `dashboard.instead_of.KEY` in the place of `KEY`."""
    own = {key.removeprefix(PREFIX): text for key, text in texts.templates.items() if key.startswith(PREFIX)}
    return replace(texts, templates=ChainMap(own, texts.templates))  # type: ignore[arg-type]  # it writes only to `own`
