"""Carries out in the conversation what a turn's tools ask for."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence

from bot.chat.delivery.polls import post_poll
from bot.chat.delivery.side_posts import SidePost, send_once
from bot.chat.planning import Turn
from bot.core.formatting.splitting import split_message
from bot.core.log import Log
from bot.core.messages import MessageExtraKind
from bot.core.platform.actions import LONGEST_CAPTION, MOST_PICTURES, Capabilities
from bot.core.platform.errors import MessageGone, MessageNotSent, PlatformError, PlatformUnavailable
from locales import Refusal
from tools.chat import DIE, Ability, ChatActionTarget, OutgoingFile

log = Log(__name__)
MOST_SIDE_POSTS = 10  # in one turn
ON_A_MESSAGE = frozenset({Ability.REACT, Ability.PIN, Ability.THREAD})


class TurnChatActions:
    """Lets a turn's tools act in its chat: send files, stickers, rolls and polls, react, pin and open threads."""

    def __init__(self, turn: Turn, capabilities: Capabilities, retry_seconds: Sequence[float]) -> None:
        is_scheduled = turn.record.questions and not turn.record.question_id
        self.abilities = capabilities.abilities - ON_A_MESSAGE if is_scheduled else capabilities.abilities
        self.stickers, self.largest_file = capabilities.stickers, capabilities.largest_file
        self._turn, self._conversation_id, self._actions = turn, turn.room.id, turn.platform.actions
        self._retry_seconds, self._sending, self._sent = retry_seconds, asyncio.Lock(), 0

    @property
    def is_reply(self) -> bool:
        return bool(self._turn.record.questions[-1].reply_to)

    async def images(self) -> Sequence[bytes]:
        questions, store = self._turn.record.questions[::-1], self._turn.room.store
        message_ids = [*(each.platform_id for each in questions), *(each.reply_to for each in questions)]
        found: list[bytes] = []
        for message_id in dict.fromkeys(filter(None, message_ids)):
            # What is not in the timeline was deleted, or is from someone who has opted out.
            message = await store.timeline.find(self._conversation_id, message_id)
            if message and f"[{MessageExtraKind.ATTACHMENT}]" in message.text and len(found) < MOST_PICTURES:
                try:
                    found += await self._actions.pictures(self._conversation_id, message_id, store.media)
                except MessageGone:
                    continue
                except PlatformError as error:
                    log.warning("pictures_not_fetched", conversation=self._conversation_id, cause=error)
                    raise Refusal("actions.no_picture") from None
        return found[:MOST_PICTURES]

    async def send_file(self, file: OutgoingFile, caption: str = "") -> None:
        self._require(Ability.VOICE if file.is_voice else Ability.FILE)
        file.must_fit(self.largest_file)
        caption = caption.replace(DIE, "")
        shown = next(iter(split_message(self._turn.platform.format(caption), LONGEST_CAPTION)), "")
        await self._send(
            f"file {file.media_type} {caption}",
            SidePost.of_file(file, caption),
            lambda key: self._actions.send_file(self._conversation_id, file, shown, key=key, reply_to=self._quoted),
        )

    async def send_sticker(self, name: str) -> None:
        self._require(Ability.STICKER)
        text = f"[{MessageExtraKind.STICKER}] {name}"
        await self._send(
            text, SidePost(text), lambda key: self._actions.send_sticker(self._conversation_id, name, key=key)
        )

    async def show_roll(self, title: str, outcome: str) -> None:
        platform, text = self._turn.platform, f"{DIE} {title}\n{outcome}"
        await self._send(
            f"roll {title}",
            SidePost(text),
            lambda key: platform.send(self._conversation_id, platform.format(text), key=key, reply_to=self._quoted),
        )

    async def create_poll(self, question: str, options: Sequence[str]) -> None:
        async with self._posting():
            await post_poll(self._turn, question, options, Ability.POLL in self.abilities, self._retry_seconds)

    async def react(self, emoji: str, target: ChatActionTarget) -> None:
        self._require(Ability.REACT)
        message_id, author_id = await self._find(target)
        with self._errors_as_refusals():
            await self._actions.react(self._conversation_id, message_id, author_id, emoji)

    async def pin(self, target: ChatActionTarget) -> None:
        self._require(Ability.PIN)
        message_id, _ = await self._find(target)
        with self._errors_as_refusals():
            await self._actions.pin(self._conversation_id, message_id)

    async def create_thread(self, name: str, target: ChatActionTarget) -> None:
        self._require(Ability.THREAD)
        message_id, _ = await self._find(target)
        with self._errors_as_refusals():
            await self._actions.create_thread(self._conversation_id, message_id, name)

    @property
    def _quoted(self) -> str | None:
        return None if self._turn.room.conversation.is_direct else self._turn.record.question_id

    def _require(self, ability: Ability) -> None:
        if ability not in self.abilities:
            raise Refusal("actions.not_allowed")

    async def _find(self, target: ChatActionTarget) -> tuple[str, str]:
        """Return the ids of the target message and of its author."""
        question = self._turn.record.questions[-1]
        message_id = question.platform_id if target is ChatActionTarget.LATEST else question.reply_to
        if not message_id or not (
            message := await self._turn.room.store.timeline.find(self._conversation_id, message_id)
        ):
            raise Refusal("actions.no_message")
        return message_id, message.author.id

    async def _send(self, label: str, post: SidePost, send: Callable[[str], Awaitable[str]]) -> None:
        async with self._posting():
            await send_once(self._turn, label, post, send, self._retry_seconds)

    @contextlib.asynccontextmanager
    async def _posting(self) -> AsyncIterator[None]:
        async with self._sending:
            if self._sent >= MOST_SIDE_POSTS:
                raise Refusal("actions.too_many")
            self._sent += 1
            with self._errors_as_refusals():
                yield

    @contextlib.contextmanager
    def _errors_as_refusals(self) -> Iterator[None]:
        try:
            yield
        except MessageGone:
            raise Refusal("actions.no_message") from None
        except PlatformError as error:
            log.warning("action_failed", conversation=self._conversation_id, turn=self._turn.id, cause=error)
            is_in_doubt = isinstance(error, PlatformUnavailable) and not isinstance(error, MessageNotSent)
            raise Refusal("actions.unconfirmed" if is_in_doubt else "actions.refused") from None
