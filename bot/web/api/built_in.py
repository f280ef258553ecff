"""All the routes that exist."""

from bot.web.api import chat, conversations, facts, groups, notes, settings, tokens, transfer, usage
from bot.web.api.declaration import ApiRoute


def built_in_routes() -> list[ApiRoute]:
    modules = (groups, conversations, facts, notes, settings, usage, transfer, chat, tokens)
    return [value for module in modules for value in vars(module).values() if isinstance(value, ApiRoute)]
