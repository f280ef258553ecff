"""Tracks the rooms that the bot is in: their names, their members, and which of them are direct chats."""

import contextlib
import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field

from bot.core.locks import KeyedLocks
from bot.core.messages import ChannelInfo, ChatWorkspace
from bot.core.platform.errors import MessageNotSent, PlatformRefused
from bot.core.transcript import one_line
from bot.platforms.matrix.events import MEMBER, MatrixEvent, MatrixJsonObject
from bot.platforms.matrix.homeserver import MatrixHomeserverClient
from bot.platforms.matrix.identity import is_user, matrix_id_of, qualified
from repositories.installation.state import InstallationStateRepository

MODERATOR = 50
LONGEST_NAME = 100
FIRST_VERSION_WITH_PRIVILEGED_CREATORS = 12  # from which they outrank every power level, and are not listed with one
NO_FIELDS = MatrixJsonObject({})


@dataclass
class MatrixRoomState:
    """One room's members, name, power levels and encryption, built up from its state events."""

    id: str
    own_id: str
    members: dict[str, MatrixJsonObject] = field(default_factory=dict)  # those who have left too
    _settings: dict[str, MatrixEvent] = field(default_factory=dict)

    def apply(self, events: Iterable[MatrixEvent]) -> None:
        for event in events:
            if event.type == MEMBER and event.state_key:
                self.members[event.state_key] = event.content
            elif event.state_key == "":
                self._settings[event.type] = event

    @property
    def is_encrypted(self) -> bool:
        return "m.room.encryption" in self._settings

    @property
    def direct_user_id(self) -> str | None:
        """The other user, if this is a direct chat: unnamed, by invitation, and nobody else was ever in it."""
        is_closed = self._setting("m.room.join_rules").text("join_rule") == "invite"
        is_world_readable = self._setting("m.room.history_visibility").text("history_visibility") == "world_readable"
        if len(self.members) != 2 or self._name or not is_closed or is_world_readable:
            return None
        return next(each for each in self.members if each != self.own_id)

    @property
    def channel(self) -> ChannelInfo:
        direct_user_id = self.direct_user_id
        channel_id, name = (
            qualified(direct_user_id or self.id),
            self.name_of(direct_user_id) if direct_user_id else self._name or self.id,
        )
        return ChannelInfo(
            channel_id, name, ChatWorkspace(channel_id, name), is_public=True, is_direct=bool(direct_user_id)
        )

    @property
    def topic(self) -> str:
        return self._setting("m.room.topic").text("topic")

    def has(self, user_id: str, *memberships: str) -> bool:
        return self.members.get(user_id, NO_FIELDS).text("membership") in memberships

    def name_of(self, user_id: str) -> str:
        name = one_line(self.members.get(user_id, NO_FIELDS).text("displayname"))[:LONGEST_NAME]
        return name or user_id.removeprefix("@").partition(":")[0]

    def is_moderator(self, user_id: str) -> bool:
        levels = self._setting("m.room.power_levels")
        if creation := self._settings.get("m.room.create"):
            are_privileged = creation.content.number("room_version") >= FIRST_VERSION_WITH_PRIVILEGED_CREATORS
            others = creation.content.listed("additional_creators") if are_privileged else []
            if user_id in (creation.sender, *others) and (are_privileged or not levels):
                return True
        return levels["users"].number(user_id, levels.number("users_default")) >= MODERATOR

    @property
    def _name(self) -> str:
        name = self._setting("m.room.name").text("name") or self._setting("m.room.canonical_alias").text("alias")
        return one_line(name)[:LONGEST_NAME]

    def _setting(self, kind: str) -> MatrixJsonObject:
        return self._settings[kind].content if kind in self._settings else NO_FIELDS


class MatrixRoomCache:
    """Holds each room's state, and finds or opens the room that a conversation is written to.

    A room's state is fetched when it is first needed, and follows the sync from then on.
    """

    def __init__(self, homeserver: MatrixHomeserverClient, installation_state: InstallationStateRepository) -> None:
        self._homeserver, self._installation_state, self._own_id = homeserver, installation_state, ""
        self._states: dict[str, MatrixRoomState] = {}
        self._opening = KeyedLocks()

    @property
    def own_id(self) -> str:
        if not self._own_id:
            raise MessageNotSent("not signed in yet")
        return self._own_id

    async def sign_in(self) -> None:
        self._own_id = await self._homeserver.who_am_i()

    async def get(self, room_id: str, new_events: Iterable[MatrixEvent] = ()) -> MatrixRoomState:
        if state := self._states.get(room_id):
            state.apply(new_events)
            return state
        state = MatrixRoomState(room_id, self.own_id)
        state.apply(await self._homeserver.state(room_id))
        return self._states.setdefault(room_id, state)

    def known(self, room_id: str) -> MatrixRoomState | None:
        return self._states.get(room_id)

    def forget(self, room_id: str) -> None:
        self._states.pop(room_id, None)

    def only_direct_room(self, user_id: str) -> str | None:
        """The id of the direct chat with this person, if just one is known."""
        found = [room.id for room in self._states.values() if room.direct_user_id == user_id]
        return found[0] if len(found) == 1 else None

    async def note_activity(self, room: MatrixRoomState) -> None:
        """Record the direct chat that a person used last, since answers go there if they have several."""
        if room.direct_user_id:
            await self._installation_state.put(_direct_key(room.direct_user_id), room.id)

    async def of(self, conversation_id: str) -> MatrixRoomState:
        """Return the room to write to. A direct chat is created if there is no usable one."""
        if not is_user(target := matrix_id_of(conversation_id)):
            if (room := await self.get(target)).is_encrypted:
                raise PlatformRefused("the room is encrypted")
            return room
        async with self._opening.hold(target):
            with contextlib.suppress(PlatformRefused):
                if room_id := await self._installation_state.get(_direct_key(target)):
                    self.forget(room_id)  # the sync may be yet to tell that somebody else has come in
                    room = await self.get(room_id)
                    if room.direct_user_id == target and room.has(target, "join", "invite") and not room.is_encrypted:
                        return room
            room = await self.get(await self._homeserver.create_direct_room(target))
            if room.is_encrypted:
                raise PlatformRefused("this homeserver encrypts every direct chat")
            await self._installation_state.put(_direct_key(target), room.id)
            return room


def _direct_key(user_id: str) -> str:
    return f"matrix_direct:{hashlib.sha256(user_id.encode()).hexdigest()}"  # it outlives an erasure
