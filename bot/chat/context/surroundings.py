"""Tells the model the conversation's topic, and which of its speakers are admins."""

import asyncio
import contextlib
from collections.abc import Sequence

from cachetools import LRUCache

from bot.chat.context.source import Material
from bot.core.clock import MINUTE
from bot.core.platform.errors import PlatformError
from bot.core.platform.roles import HasServerRoles, KnowsAdmins
from bot.core.platform.topics import HasTopics
from bot.core.prompt import PromptMessage, clip, estimate_tokens, fitting
from bot.core.transcript import one_line, plain_name
from repositories.records import AuthorKind, Role

LONGEST_TOPIC_TOKENS = 250
WITHOUT_BRACKETS = str.maketrans("[]［］", "()()")  # they could end the note, or pass for a reference
TRUSTED_FOR = 10 * MINUTE
LOOKUP_SECONDS = 2
REMEMBERED_ADMINS = 1000


class ConversationTopicSource:
    """Adds the topic, and a thread's channel. People wrote it, so it is one quoted line and no system message."""

    name = "topic"
    share = 0.05

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        turn, texts = material.turn, material.turn.room.texts
        if turn.model.is_tiny or not isinstance(turn.platform, HasTopics):
            return []
        topic = turn.platform.topic(turn.room.id)
        lines = [texts("prompt.thread", parent=plain_name(topic.parent_name))] if topic.parent_name else []
        if text := one_line(topic.text).translate(WITHOUT_BRACKETS):
            left = tokens - sum(estimate_tokens(f"{each}\n") for each in (*lines, texts("prompt.topic", text="")))
            lines.append(texts("prompt.topic", text=clip(text, min(left, LONGEST_TOPIC_TOKENS))))
        lines = fitting(lines, tokens)
        return [PromptMessage("user", "\n".join(lines))] if lines else []


class SpeakingAdminsSource:
    """Names the admins among those whose messages are in view. It comes late in the prompt, because they change."""

    name = "admins"
    share = 0.02

    def __init__(self) -> None:
        self._checked_at = LRUCache[tuple[str, str], int](REMEMBERED_ADMINS)  # by home and member

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        turn, room = material.turn, material.turn.room
        if turn.model.is_tiny or room.conversation.is_direct or not room.is_home:
            return []
        spoken = [each for each in material.window.messages if each.author.kind is AuthorKind.PERSON]
        admins = await self._admins(material, {each.author.id: each.sent_at for each in spoken})
        if turn.record.role >= Role.ADMIN and not turn.record.redo:
            admins.update(turn.record.asker_ids)
        speakers = {each.author.id: each.author for each in spoken if each.author.id in admins}
        labels = map(material.transcript.label, speakers.values())
        names = fitting(labels, tokens - estimate_tokens(room.texts("prompt.admins", names="")))
        return [PromptMessage("user", room.texts("prompt.admins", names=", ".join(names)))] if names else []

    async def _admins(self, material: Material, last_spoke: dict[str, int]) -> set[str]:
        platform, home_id = material.turn.platform, material.turn.room.conversation.home_id
        if not isinstance(platform, KnowsAdmins):
            return set()
        admins = platform.admins_among(home_id, last_spoke)
        doubted = [
            each
            for each in admins
            if material.now - max(last_spoke[each], self._checked_at.get((home_id, each), 0)) > TRUSTED_FOR
        ]
        if not doubted or not isinstance(platform, HasServerRoles):
            return admins
        # A server reports a member's roles only with their messages, so a silent admin may be one no longer.
        self._checked_at.update({(home_id, each): material.now for each in doubted})
        with contextlib.suppress(PlatformError, TimeoutError):
            async with asyncio.timeout(LOOKUP_SECONDS):
                for each in doubted:
                    if (await platform.role_lookup.member_roles(home_id, each, refresh=True)).role < Role.ADMIN:
                        admins.remove(each)
        return admins
