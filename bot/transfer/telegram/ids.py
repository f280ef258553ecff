"""Turns the numbers of an export into the ids that the live bot uses, and tells Telegram's conversations apart."""

import re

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


def is_same_chat(one_id: str, other_id: str) -> bool:
    """Whether two conversations are one Telegram chat or topics of it, live or only imported."""
    return is_telegram(one_id) and is_telegram(other_id) and one_id.split(":")[1] == other_id.split(":")[1]


def running_number(message_id: str, conversation_id: str) -> int | None:
    """Return a message's number, if its id is of the kind that this chat gives to one live message after another."""
    prefix = "" if group_kind(chat_of(conversation_id)) == "channel" else BOTS_OWN_NUMBER
    return int(found[1]) if (found := re.fullmatch(f"{prefix}([0-9]{{1,18}})", message_id)) else None


def group_kind(conversation_id: str) -> str | None:
    """Say whether a conversation is a basic `chat` or a `channel`. None for a topic or a private chat."""
    number = conversation_id.partition(":-")[2]
    if not is_telegram(conversation_id) or not number.isdecimal():
        return None
    return "channel" if int(number) > SUPERGROUP_OFFSET else "chat"
