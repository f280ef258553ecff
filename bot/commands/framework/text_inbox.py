"""Receives the events of platforms on which commands are typed as ordinary messages, such as WhatsApp and Matrix."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial

from cachetools import TTLCache

from bot.chat.delivery.message_sender import StandaloneMessageSender
from bot.chat.delivery.side_posts import SidePost
from bot.chat.intake.imported_ids import under_imported_id, with_imported_quote
from bot.chat.intake.intake import Intake
from bot.chat.rooms import Room
from bot.commands.admin.model_keys import bare_key_as_command
from bot.commands.framework.call import Reply
from bot.commands.framework.router import CommandRouter, PublicErrorReply
from bot.commands.framework.text_syntax import find_command, own_command
from bot.core.clock import DAY, MINUTE, SECOND
from bot.core.log import Log
from bot.core.messages import ChannelInfo, CommandCaller, IncomingMessage
from bot.core.platform.errors import MessageNotSent, PlatformError, PlatformRefused
from bot.core.platform.protocol import Button, HasDirectChatLink, TextCommandPlatform
from bot.core.rate_limiter import RateLimiter
from bot.core.transcript import one_line
from bot.core.uploads import Upload
from bot.services.model_accounts import ModelAccountService
from bot.services.welcome import WelcomeService
from locales import Refusal, Texts
from repositories.db.database import storable
from repositories.installation.unmapped_chats import UnmappedChat
from repositories.messages.reactions import ReactionChange
from repositories.records import SELF_ID, AuthorKind, Disposition, Member, Role
from repositories.storage import Storage

log = Log(__name__)
COMMAND_LIFETIME = 15 * MINUTE  # after that, whoever typed it no longer expects it to happen
RECEIPT_LIFETIME = 30 * DAY  # well past the week for which a message may be redelivered
EDIT_WINDOW = 15 * MINUTE
ANSWERS_TO_A_STRANGER, ANSWERS_TO_ALL_STRANGERS = 5, 10  # in a minute
SEEN_CHAT_LIFETIME = 30 * DAY
HEAD_START_SECONDS = 1  # for a command to take effect before its chat's next message: think of `/privacy optout`
VIEWING_ACTIONS = ("view", "list", "info")
MOST_HELD_ANSWERS = 20  # each may have a file
Acknowledge = Callable[[Reply], Awaitable[bool]]  # returns whether it has shown the answer


class TextPlatformInbox:
    """Runs a text platform's commands, and passes its other messages to the intake.

    Each call returns once its event is on disk, so that the platform can acknowledge it, or raises `StorageError`.
    """

    def __init__(
        self,
        intake: Intake,
        router: CommandRouter,
        message_sender: StandaloneMessageSender,
        welcome: WelcomeService,
        model_accounts: ModelAccountService,
        storage: Storage,
        bot_name: str,
    ) -> None:
        self._intake = intake
        self._rooms, self._clock = intake.rooms, intake.clock
        self._router, self._message_sender, self._welcome = router, message_sender, welcome
        self._model_accounts, self._storage, self._bot_name = model_accounts, storage, bot_name
        self._strangers = RateLimiter(ANSWERS_TO_A_STRANGER, ANSWERS_TO_ALL_STRANGERS, MINUTE)
        # By member: their last private answer, if it could not be sent. It goes out when they write to the bot.
        self._held = TTLCache[str, Callable[[], Awaitable[None]]](MOST_HELD_ANSWERS, COMMAND_LIFETIME, self._clock)

    async def message(
        self,
        platform: TextCommandPlatform,
        message: IncomingMessage,
        file: Upload | None = None,
        as_if: IncomingMessage | None = None,
    ) -> None:
        """Run a command, or store a message. `file` is read only by a command that takes one.

        A command that comes over a bridge runs `as_if` it had been said on the other side, and is answered here.
        """
        async with self._intake.in_order(message.channel.id):
            self._welcome.heard_from(message.channel.id)
            room = await self._find_room(message.channel)
            line = self.command_in(message) or bare_key_as_command(self._model_accounts, message)
            message = await with_imported_quote(message, room, is_command=bool(line))
            if line:
                await self._start_command(platform, message, as_if or message, line, file)
            elif room:
                await self._admit(await under_imported_id(message, room), room)
            if message.channel.is_direct and (send := self._held.pop(message.author.id, None)):
                self._intake.tasks.spawn(_log_failure(send(), message))

    async def pressed(self, platform: TextCommandPlatform, press: IncomingMessage, acknowledge: Acknowledge) -> None:
        """Run a button's line as if it had been typed in reply to the button's message."""
        async with self._intake.in_order(press.channel.id):
            await self._start_command(platform, press, press, storable(press.text), None, acknowledge)

    async def edited(self, message: IncomingMessage) -> None:
        """Apply an edit, which has the id of the original. An edit runs no command."""
        async with self._intake.in_order(message.channel.id):
            room = await self._find_room(message.channel)
            message = await under_imported_id(message, room)
            if self.command_in(message):
                await self._intake.updater.delete(message.channel.id, [message.id])
                return
            await self._intake.updater.edit(message)
            if not room or message.sent_at - EDIT_WINDOW < room.mapping.history_from:
                return  # the original may be from before the chat was enabled
            if await room.store.timeline.unknown(room.id, [message.id]):  # it has overtaken the original
                await self._admit(message, room)

    async def deleted(self, conversation_id: str, message_ids: list[str]) -> None:
        async with self._intake.in_order(conversation_id):
            await self._intake.updater.delete(conversation_id, message_ids)
            for store in await self._rooms.stores_with_messages(conversation_id):
                await store.media.sweep()

    async def reacted(self, conversation_id: str, change: ReactionChange) -> None:
        async with self._intake.in_order(conversation_id):
            await self._intake.updater.react(conversation_id, change)

    async def poll_closed(self, conversation_id: str, message_id: str) -> None:
        async with self._intake.in_order(conversation_id):
            await self._intake.updater.close_poll(conversation_id, message_id)

    async def seen(self, channel: ChannelInfo) -> None:
        """Note that the bot is in this chat. If it is unmapped, the owner can now find it with `kith groups`."""
        async with self._intake.in_order(channel.id):
            await self._find_room(channel)

    async def sweep(self) -> None:
        await self._storage.command_receipts.expire(self._clock() - RECEIPT_LIFETIME)
        await self._storage.unmapped_chats.expire(self._clock() - SEEN_CHAT_LIFETIME)

    async def _find_room(self, channel: ChannelInfo) -> Room | None:
        if not (room := await self._rooms.resolve_or_map(channel)):
            chat = self._rooms.mapped_with(channel)
            await self._storage.unmapped_chats.note(UnmappedChat(chat.id, chat.name, chat.is_direct, self._clock()))
            log.debug("not_admitted", conversation=channel.id, disposition=Disposition.GROUP_SELECTION_REQUIRED)
        return room

    def command_in(self, message: IncomingMessage) -> str | None:
        if message.author.kind is not AuthorKind.PERSON:
            return None
        return own_command(storable(message.text), self._router.commands, self._bot_name)

    async def _admit(self, message: IncomingMessage, room: Room) -> None:
        # What was said before the chat was enabled or purged may still be redelivered. Its time is in whole seconds.
        if message.sent_at + SECOND <= room.mapping.history_from:
            return
        if message.quoted and self.command_in(message.quoted):
            message = replace(message, quoted=None)
        disposition = await self._intake.admit(message)
        if message.username and disposition is not Disposition.OPTED_OUT:
            await room.store.aliases.keep_username(message.author, message.username, room.audience, message.sent_at)
        # An album's question is on its first picture, and its turn waits for the last.
        if message.left_in_album == 0 or (disposition is Disposition.RUN and not message.left_in_album):
            self._intake.request_turn(room.id)

    async def _start_command(
        self,
        platform: TextCommandPlatform,
        message: IncomingMessage,
        as_if: IncomingMessage,
        line: str,
        file: Upload | None,
        acknowledge: Acknowledge | None = None,
    ) -> None:
        now, has_run = self._clock(), asyncio.Event()
        if message.sent_at < now - self._lifetime(line):
            log.info("stale_command_ignored", conversation=message.channel.id, message=message.id)
            return
        if not await self._storage.command_receipts.claim(message.channel.id, message.id, message.sent_at):
            return

        async def run() -> None:
            at, is_visible_to_others = (
                min(message.sent_at, now),
                not message.channel.is_direct or message.is_from_our_side,
            )
            caller = CommandCaller(
                as_if.channel, as_if.author, as_if.role, at, as_if.reply_to, platform.largest_file, is_visible_to_others
            )
            caller = replace(caller, show_progress=self._progress_notes(message))
            caller = replace(caller, message_author_id=as_if.quoted.author.id if as_if.quoted else None)
            reply = await self._router.run_line(caller, line, file=file)
            has_run.set()
            if acknowledge and await acknowledge(reply):
                return
            if platform.traits.has_buttons and reply.is_error:
                reply = replace(reply, buttons=self._buttons_to_view(line))
            # Each answer takes a turn from the chats that are enabled, and many of them can get a number banned.
            is_stranger = message.role is not Role.OWNER and not self._storage.directory.mapping(as_if.channel.id)
            if reply.is_receipt or (is_stranger and not self._strangers.take(message.channel.id, now)):
                return
            await _log_failure(self._answer(platform, message, reply), message)

        self._intake.tasks.spawn(run())
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(has_run.wait(), HEAD_START_SECONDS)

    def _progress_notes(self, command: IncomingMessage) -> Callable[[str], Awaitable[None]]:
        """Return a function that posts progress, at most once a minute, since each note is a message that stays."""
        limiter, chat_id = RateLimiter(each=1, overall=1, period=MINUTE), command.channel.id

        async def note(text: str) -> None:
            if limiter.take(chat_id, now := self._clock()):
                with contextlib.suppress(PlatformError):
                    await self._message_sender.post(chat_id, text, key=f"{command.id}-at-{now}", reply_to=command.id)

        return note

    def _buttons_to_view(self, line: str) -> tuple[Button, ...]:
        """A command menu can send only a topic, such as `/notes`. Offer those of its commands that just show things."""
        viewing = (each for each in self._router.commands if each.path[-1] in VIEWING_ACTIONS)
        usable = (each for each in viewing if not any(option.is_required for option in each.options))
        return tuple(Button(f"/{each.name}", f"/{each.name}") for each in usable if line == f"/{each.path[0]}")

    def _lifetime(self, line: str) -> int:
        with contextlib.suppress(Refusal):
            if find_command(line, self._router.commands)[0].never_stale:
                return RECEIPT_LIFETIME
        return COMMAND_LIFETIME

    async def _answer(self, platform: TextCommandPlatform, command: IncomingMessage, reply: Reply) -> None:
        channel, texts = command.channel, self._router.catalog.texts(reply.language)
        if channel.is_direct and not command.is_from_our_side:
            return await self._post(platform, channel.id, reply, texts, command)
        if not reply.is_private or isinstance(reply, PublicErrorReply):
            return await self._post(platform, channel.id, reply, texts, command, reply_to=command.id)
        # The direct chat has another group or none, so a command that is typed there would mean something else.
        heading = texts("front_door.from_elsewhere", chat=one_line(channel.name))
        reply = replace(reply, text=f"{heading}\n\n{reply.text}")
        notify = partial(self._message_sender.post, channel.id, key=f"{command.id}-notice", reply_to=command.id)
        try:
            send = partial(self._post, platform, platform.direct_chat(command.author.id), reply, texts, command)
        except PlatformRefused:
            return await notify(texts("front_door.anonymous"))
        try:
            await send()
        except PlatformError as error:
            log.warning("private_answer_not_sent", conversation=channel.id, cause=error)
            if isinstance(error, PlatformRefused | MessageNotSent):  # after any other, it may have gone out
                self._held[command.author.id] = send
            await notify(
                texts("front_door.open_direct_chat", link=platform.direct_chat_link)
                if isinstance(platform, HasDirectChatLink)
                else texts("front_door.no_private_way")
            )

    async def _post(
        self,
        platform: TextCommandPlatform,
        chat_id: str,
        reply: Reply,
        texts: Texts,
        command: IncomingMessage,
        reply_to: str | None = None,
    ) -> None:
        key = command.id
        post = partial(self._message_sender.post, chat_id, key=key, reply_to=reply_to)
        if not (file := reply.file):
            # A button that is pressed in another chat would run its command there.
            has_buttons = chat_id == command.channel.id and _can_show(platform, reply.buttons)
            await (post(reply.text, buttons=reply.buttons) if has_buttons else post(reply.as_text()))
            return
        try:
            file.must_fit(platform.largest_file)
            message_id = await self._message_sender.post_file(
                chat_id, file, reply.as_text(), key=key, reply_to=reply_to
            )
        except Refusal as refusal:
            await post(refusal.explain(texts))
        except PlatformError as error:
            log.warning("file_not_sent", conversation=chat_id, cause=error)
            await post(texts("actions.file_not_sent"))
        else:
            if file.is_picture and not reply.is_private and (room := await self._rooms.find(chat_id)):
                # Without its caption, which may repeat the caller's words: those must not pass for the bot's.
                bot = Member(SELF_ID, self._bot_name, AuthorKind.SELF)
                await SidePost.of_file(file, "").record(
                    room, platform, message_id, bot, self._clock(), (command.author.id,)
                )


async def _log_failure(answering: Awaitable[None], message: IncomingMessage) -> None:
    try:
        await answering
    except PlatformError as error:
        log.warning("command_not_answered", conversation=message.channel.id, cause=error)


def _can_show(platform: TextCommandPlatform, buttons: Sequence[Button]) -> bool:
    traits = platform.traits
    return traits.has_buttons and all(len(each.line.encode()) <= traits.longest_button_line for each in buttons)
