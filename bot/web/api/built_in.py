"""Lists the routes of the HTTP API, in the order of the OpenAPI document."""

from bot.web.api import chat, conversations, facts, groups, notes, settings, tokens, transfer, usage
from bot.web.api.declaration import ApiRoute


def built_in_routes() -> list[ApiRoute]:
    return [
        *groups.ROUTES,
        *conversations.ROUTES,
        *facts.ROUTES,
        *notes.ROUTES,
        *settings.ROUTES,
        *usage.ROUTES,
        *transfer.ROUTES,
        *chat.ROUTES,
        *tokens.ROUTES,
    ]
