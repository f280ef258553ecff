"""Runs a form that is sent twice only once, and carries its outcome to the browser tab that sent it."""

import secrets
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import urlsplit

from aiohttp import web
from cachetools import LRUCache

from bot.core.locks import KeyedLocks
from bot.core.platform.web_chat import WebCommandAnswer
from bot.web.dashboard.forms import FieldValue, FormData, redirect

FLASH = "flash"  # in the query of the page that an action leads to
MOST_KEPT = 20


@dataclass
class FlashData:
    """What a form's action leaves for the next page to show once, such as a notice or the refused input."""

    notice: WebCommandAnswer | None = None
    is_done: bool = False  # the action went through, so the browser may drop the form's draft
    typed: FormData = field(default_factory=FormData)  # only if it was refused
    conflicts: Mapping[str, FieldValue] = field(default_factory=dict)  # what others have saved meanwhile, by field

    def was_refused(self, form_id: str) -> bool:
        return bool(form_id) and self.typed["form"] == form_id


class FormOutcome(NamedTuple):
    """The page that an action sends the browser to, and what that page is to show."""

    location: str
    flash: FlashData


class SubmissionLog:
    """Remembers the forms that one session has sent lately, and the flash data that no page has shown yet."""

    def __init__(self) -> None:
        self._locks = KeyedLocks()
        self._done: LRUCache[str, FormOutcome] = LRUCache(MOST_KEPT)
        self._flashes: LRUCache[str, FlashData] = LRUCache(MOST_KEPT)

    async def run_once(
        self, request: web.Request, form: FormData, act: Callable[[], Awaitable[FormOutcome | web.StreamResponse]]
    ) -> web.StreamResponse:
        """Run an action, unless this very form has gone through with the same contents. Then answer as before."""
        key = f"{request.path_qs} {form.fingerprint}" if form["once"] else secrets.token_hex()
        async with self._locks.hold(key):
            outcome = self._done.get(key) or await act()
            if not isinstance(outcome, FormOutcome):
                return outcome
            if outcome.flash.is_done and form["once"]:
                self._done[key] = outcome
        return self.redirect(outcome)

    def redirect(self, outcome: FormOutcome) -> web.Response:
        self._flashes[flash_id := secrets.token_hex(6)] = outcome.flash
        page = urlsplit(outcome.location)
        return redirect(page._replace(query=f"{page.query}&{FLASH}={flash_id}".lstrip("&")).geturl())

    def leave_for(self, path: str, flash: FlashData) -> None:
        """Keep flash data for the next visit to a page. This is for a download, which leads to none."""
        self._flashes[path] = flash

    def take_flash(self, request: web.Request) -> FlashData:
        return self._flashes.pop(request.query.get(FLASH, request.path), None) or FlashData()
