"""Converts Matrix events to messages, edits and deletions."""

import contextlib
import html
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from urllib.parse import unquote

from bot.core.clock import Clock
from bot.core.messages import BotAddressedBy, IncomingMessage, MessageExtra, MessageExtraKind, poll_extra
from bot.core.platform.bridge import COPY_MARK, BridgedDeletion, BridgedEdit, BridgedPost, BridgeEvent
from bot.core.platform.errors import MessageGone
from bot.platforms.matrix.events import MESSAGE, REDACTION, STICKER, MatrixEvent, MatrixJsonObject
from bot.platforms.matrix.files import FILE_TYPES, file_name, media_type, to_upload
from bot.platforms.matrix.homeserver import MatrixHomeserverClient
from bot.platforms.matrix.identity import qualified
from bot.platforms.matrix.polls import POLL_END, POLL_START, read_poll
from bot.platforms.matrix.rooms import MatrixRoomState
from repositories.records import AuthorKind, Member, Role

QUOTE_FALLBACK = re.compile(r"\A> (?:\* )?<@.*\n(?:>.*\n)*\n?")  # older clients repeat what they reply to
PILL = re.compile(
    r"""<a href=["']https://matrix\.to/#/(?P<user>[^"'?]{1,800})[^<>]{0,800}>(?P<label>[^<]{1,300})</a>"""
)


@dataclass(frozen=True)
class MatrixEventTranslator:
    """Works out an event's author, role, text and file, and whether it addresses the bot."""

    homeserver: MatrixHomeserverClient
    bot_name: str
    owner_ids: Collection[str]
    clock: Clock

    async def translate(self, room: MatrixRoomState, event: MatrixEvent) -> BridgeEvent | None:
        """Convert an event. None for what is not conversation, and for our own events."""
        if event.sender == room.own_id or event.state_key is not None:
            return None
        if event.type == REDACTION:
            return BridgedDeletion(event.redacts) if event.redacts else None
        if event.type not in (MESSAGE, STICKER, POLL_START):
            return None
        relation = event.content["m.relates_to"]
        if relation.text("rel_type") == "m.replace":
            return await self._edit(room, event, relation.text("event_id"))
        message = await self._message(room, event, event.content)
        return (
            BridgedPost(message, to_upload(event, self.homeserver), media_type(event.content))
            if message.full_text
            else None
        )

    async def poll_ended_by(self, room: MatrixRoomState, event: MatrixEvent) -> str | None:
        """Return the id of the poll that the event ends. Only its author or a moderator may, which no server checks."""
        if event.type != POLL_END or not (
            poll := await self._find(room, event.content["m.relates_to"].text("event_id"))
        ):
            return None
        return poll.id if poll.sender == event.sender or room.is_moderator(event.sender) else None

    async def _edit(self, room: MatrixRoomState, edit: MatrixEvent, original_id: str) -> BridgedEdit | None:
        """Convert an edit, if it is of its sender's own message. No server checks that."""
        original, content = await self._find(room, original_id), edit.content["m.new_content"]
        if not (original and original.content and content and original.sender == edit.sender):
            return None
        if original.content["m.relates_to"].text("rel_type") == "m.replace":
            return None
        return BridgedEdit(replace(await self._message(room, original, content), edited_at=edit.sent_at))

    async def _message(self, room: MatrixRoomState, event: MatrixEvent, content: MatrixJsonObject) -> IncomingMessage:
        relation, kind, name = event.content["m.relates_to"], content.text("msgtype"), room.name_of(event.sender)
        replied_to = relation["m.in_reply_to"].text("event_id")
        reply_to = None if relation.raw.get("is_falling_back") else replied_to or None  # a thread's plain message
        poll = read_poll(content) if event.type == POLL_START else None
        text, extras = ("", (poll_extra(poll),)) if poll else _text_and_extras(event, content)
        text = QUOTE_FALLBACK.sub("", text) if replied_to else text
        text, is_mentioned = self._with_our_name(text, content, room.own_id)
        # Clients list the author of what is replied to as mentioned, and our account also posts other people's words.
        is_mentioned |= not replied_to and room.own_id in content["m.mentions"].listed("user_ids")
        addressing = BotAddressedBy.MENTION if is_mentioned else await self._replying(room, reply_to)
        return IncomingMessage(
            room.channel,
            event.id,
            Member(qualified(event.sender), name, AuthorKind.BOT if kind == "m.notice" else AuthorKind.PERSON),
            f"_{name} {text}_" if kind == "m.emote" and text else text,
            min(event.sent_at, self.clock()),  # by the clock of the sender's server
            self._role(room, event.sender),
            addressing,
            extras,
            reply_to,
            poll=poll,
        )

    def _with_our_name(self, text: str, content: MatrixJsonObject, own_id: str) -> tuple[str, bool]:
        """Spell a mention of the bot as on other platforms. Also return whether there is one."""
        pills = PILL.finditer(content.text("formatted_body").rpartition("</mx-reply>")[2])
        label = next((html.unescape(each["label"]) for each in pills if unquote(each["user"]) == own_id), None)
        spellings = [rf"{re.escape(own_id)}(?![\w-]|\.\w)"]
        if label:
            spellings += [rf"\[{re.escape(label)}\]\(https://matrix\.to/[^)]*\)", rf"@?{re.escape(label)}"]
        text, count = re.subn("|".join(spellings), lambda _: f"@{self.bot_name}", text, count=1)
        return text, bool(count or label)

    async def _replying(self, room: MatrixRoomState, reply_to: str | None) -> BotAddressedBy | None:
        parent = await self._find(room, reply_to) if reply_to else None
        is_ours = parent and parent.sender == room.own_id and not parent.content.text("body").startswith(COPY_MARK)
        return BotAddressedBy.REPLY if is_ours else None

    async def _find(self, room: MatrixRoomState, event_id: str) -> MatrixEvent | None:
        with contextlib.suppress(MessageGone):
            return await self.homeserver.event(room.id, event_id) if event_id.startswith("$") else None
        return None

    def _role(self, room: MatrixRoomState, user_id: str) -> Role:
        if qualified(user_id) in self.owner_ids:
            return Role.OWNER
        return Role.ADMIN if room.direct_user_id or room.is_moderator(user_id) else Role.MEMBER


def _text_and_extras(event: MatrixEvent, content: MatrixJsonObject) -> tuple[str, tuple[MessageExtra, ...]]:
    body, kind = content.text("body"), content.text("msgtype")
    if event.type == STICKER:
        return "", (MessageExtra(MessageExtraKind.STICKER, body),) if content else ()
    if kind in FILE_TYPES:  # the body is a caption only where the file has another name
        caption = body if content.text("filename") not in ("", body) else ""
        return caption, (MessageExtra(MessageExtraKind.ATTACHMENT, file_name(content)),)
    if kind == "m.location":
        return "", (MessageExtra(MessageExtraKind.LOCATION, f"{body} ({content.text('geo_uri')})"),)
    return body, ()
