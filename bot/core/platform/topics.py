"""Defines how the bot asks a platform what a conversation is for."""

from typing import NamedTuple, Protocol, runtime_checkable


class ConversationTopic(NamedTuple):
    """A channel's or room's topic, or a group's description. A thread has that of its channel."""

    text: str = ""
    parent_name: str = ""  # of a thread or a forum post: its channel's


@runtime_checkable
class HasTopics(Protocol):
    """A platform whose conversations have topics."""

    def topic(self, conversation_id: str) -> ConversationTopic:
        """The topic as the platform last reported it. This makes no request."""
