"""Converts between Telegram's ids and Kith's."""

from typing import NamedTuple, Self

NAME = "telegram"
SUPERGROUPS_BELOW = -(10**12)
# Outside supergroups each account numbers messages for itself, so these match no export's. The mark also keeps them
# apart from the numbers that start again from 1 when a group becomes a supergroup.
BOTS_OWN_NUMBER = "b"


def qualified(chat_or_user_id: int) -> str:
    return f"{NAME}:{chat_or_user_id}"


def user_id_of(member_id: str) -> int | None:
    """None for a chat that speaks, such as a group's anonymous admins, and for another platform's member."""
    number = member_id.removeprefix(f"{NAME}:")
    return int(number) if number.isdecimal() else None


class ChatAddress(NamedTuple):
    """A chat, or one topic of a forum. The General topic is the chat itself."""

    chat_id: int
    topic_id: int | None = None

    @classmethod
    def of(cls, conversation_id: str) -> Self:
        _, chat_id, *topic = conversation_id.split(":")
        return cls(int(chat_id), *map(int, topic))

    @property
    def conversation_id(self) -> str:
        return qualified(self.chat_id) + (f":{self.topic_id}" if self.topic_id else "")

    @property
    def is_supergroup(self) -> bool:
        return self.chat_id < SUPERGROUPS_BELOW

    def message_id(self, number: int) -> str:
        return str(number) if self.is_supergroup else f"{BOTS_OWN_NUMBER}{number}"

    def message_number(self, message_id: str | None) -> int | None:
        """None for a message that the bot cannot name here: an imported one, or one from before the supergroup."""
        digits = (message_id or "").removeprefix(BOTS_OWN_NUMBER)
        return int(digits) if digits.isdecimal() and self.message_id(int(digits)) == message_id else None

    def link(self, message_id: str) -> str | None:
        """A message's address, which only members can open. Only a supergroup's messages have one."""
        if not (self.is_supergroup and self.message_number(message_id)):
            return None
        topic = f"{self.topic_id}/" if self.topic_id else ""
        return f"https://t.me/c/{SUPERGROUPS_BELOW - self.chat_id}/{topic}{message_id}"
