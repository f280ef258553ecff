"""Defines how a dashboard page or a form's action is declared, and what it returns.

Every one of them belongs to a group, and is reached only with a session for that group.
"""

from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from dataclasses import dataclass, field

from bot.web.dashboard.forms import LARGEST_FORM
from bot.web.dashboard.page_context import PageContext
from tools import OutgoingFile


@dataclass(frozen=True)
class RedirectBack:
    """An action's result that sends the browser back to its section, with a notice and changes to the query."""

    notice: str = ""  # Markdown
    query: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class TemplateView:
    """A handler's result that names a template and the values to render it with."""

    template: str
    values: Mapping[str, object]


@dataclass(frozen=True)
class JsonReply:
    """An action's result for the script that has sent it."""

    values: Mapping[str, object]


Stream = AsyncGenerator[TemplateView | None]  # an event for each view. None, for no news, keeps the connection alive
Result = RedirectBack | TemplateView | JsonReply | OutgoingFile | Stream
Handler = Callable[[PageContext], Awaitable[Result]]


@dataclass(frozen=True)
class PageRoute:
    """A dashboard page (GET) or a form's action (POST), with its handler."""

    method: str
    path: str  # within the group: a section, and for an action its name
    handler: Handler
    largest_body: int = 0

    @property
    def section(self) -> str:
        return self.path.partition("/")[0]


def page(section: str) -> Callable[[Handler], PageRoute]:
    return lambda handler: PageRoute("GET", section, handler)


def action(path: str, largest_body: int = LARGEST_FORM) -> Callable[[Handler], PageRoute]:
    return lambda handler: PageRoute("POST", path, handler, largest_body)
