"""Turns the numbers of an export into the ids that the live bot uses, and tells Telegram's conversations apart."""

from bot.core.messages import network_of, platform_of

PLATFORM = "telegram"
SUPERGROUP_OFFSET = 10**12
BOTS_OWN_NUMBER = "b"  # begins the id of a message that was heard live outside a supergroup


def bot_api_id(kind: str, number: int) -> int:
    """Return the Bot API's id for a `user`, a basic `chat`, or a `channel`, which may be a supergroup."""
    return number if kind == "user" or number < 0 else -number if kind == "chat" else -SUPERGROUP_OFFSET - number


def is_telegram(conversation_id: str) -> bool:
    return network_of(platform_of(conversation_id)) == PLATFORM


def chat_of(conversation_id: str) -> str:
    """Return the id of a topic's chat, or a chat's own."""
    return ":".join(conversation_id.split(":")[:2])


def group_kind(conversation_id: str) -> str | None:
    """Say whether a conversation is a basic `chat` or a `channel`. None for a topic or a private chat."""
    number = conversation_id.partition(":-")[2]
    if not is_telegram(conversation_id) or not number.isdecimal():
        return None
    return "channel" if int(number) > SUPERGROUP_OFFSET else "chat"
