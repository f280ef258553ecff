"""Decides where each of a file's conversations goes in the group, and who may see it there."""

import reprlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from bot.core.messages import network_of, platform_of
from bot.core.platform.web_chat import is_api_origin, web_home_id
from bot.transfer.local_chats import is_local
from bot.transfer.reader import DETACHED
from bot.transfer.validation import ValidatedImportFile
from locales import Refusal
from repositories.audience.permissions import ChannelPermissions
from repositories.audience.predicate import AccessLevel, Audience, SharingMode
from repositories.groups.conversations import Conversation
from repositories.groups.group import Group
from repositories.records import IMPORTED
from repositories.transfer.archive.table import ArchiveLine

HERE = "here"
SERVER_PLATFORM = "discord"


@dataclass(frozen=True)
class MemberReadAccess:
    """Which of a group's conversations and stored items one member can read."""

    audience: Audience
    readable: Collection[str]
    inside: Collection[str]  # conversations of which they may also see what is kept there


@dataclass(frozen=True)
class ImportingMember:
    """A member who imports a file in a chat. Unlike the operator, they cannot vouch for what a file says."""

    member_id: str
    is_admin: bool
    here: Conversation
    read_access: MemberReadAccess
    unseen: Collection[str] = ()  # of the file's conversations: those in their home that the bot has yet to hear from
    needs_approval: bool = False  # whether a member's document waits for an admin here

    def may_write(self, conversation: Conversation) -> bool:
        if not self.is_admin:
            return conversation.id == self.here.id
        is_detached = conversation.access is AccessLevel.IMPORTED and conversation.id == _detached(conversation.id)
        return is_detached or conversation.id in self.read_access.readable


@dataclass(frozen=True)
class ImportDestination:
    """The conversation that one of a file's conversations is imported into, and how widely it shows there."""

    line: ArchiveLine  # of the conversation that it goes into
    reach: str  # its text is `transfer.visibility.<reach>`
    reason: str  # its text is `transfer.visibility.reason.<reason>`
    sharing: SharingMode  # the most that an imported item gets

    @property
    def id(self) -> str:
        return str(self.line["id"])

    def with_sharing(self, item: ArchiveLine, source_id: str) -> ArchiveLine:
        """Limit an item's sharing to what this destination allows.

        The permissions that an item keeps mean nothing in another conversation, so there it is restricted. A message
        that is moved counts as imported, or it would be taken for one that the platform has deleted.
        """
        if "rule" in item and source_id != self.id:
            item = item | {"rule": IMPORTED}
        if item.get("access") and source_id != self.id:
            return item | {"sharing": int(SharingMode.RESTRICTED), "access": None}
        return item | {"sharing": int(self.sharing)} if self.sharing < item["sharing"] else item


@dataclass(frozen=True)
class ImportDestinationResolver:
    """Picks a destination for each of a file's conversations, within the rights of whoever imports it."""

    file: ValidatedImportFile
    known: Mapping[str, Conversation]
    restricted: bool
    imported_by: ImportingMember | None
    group: Group

    def resolve(self, remapping: Sequence[str], recognised: Mapping[str, str]) -> dict[str, ImportDestination]:
        """Return the destinations by the id in the file, without those that the member may not write to.

        Each remapping is `OLD=NEW`.
        """
        targets = {**recognised, **dict(map(self._parse, remapping))}
        placed = {key: self._destination(line, targets.get(key)) for key, line in self.file.conversations.items()}
        for key, channel in self.file.channels.items():
            if (chat_id := channel.follows_id) and key.startswith(f"{chat_id}:") and key not in targets:
                chat = placed.get(chat_id)
                placed[key] = chat and self._topic_destination(self.file.conversations[key], chat)
        return {key: destination for key, destination in placed.items() if destination}

    def _parse(self, remapping: str) -> tuple[str, str]:
        old, _, new = (each.strip().removeprefix("#") for each in remapping.partition("="))
        if not old or not new:
            raise Refusal("transfer.map.syntax", given=reprlib.repr(remapping))
        imported_by = self.imported_by
        if not (source := _find(old, {key: line["name"] for key, line in self.file.conversations.items()})):
            raise Refusal("transfer.map.no_source", name=reprlib.repr(old))
        if imported_by and new.casefold() == HERE and not is_api_origin(imported_by.here.id):
            return source, imported_by.here.id
        reachable = {
            key: each.name for key, each in self.known.items() if self._may_write(each) and not is_api_origin(key)
        }
        if not (target := _find(new, reachable)) and (imported_by or ":" not in new):
            raise Refusal("transfer.map.no_target", name=reprlib.repr(new))
        return source, target or new

    def _may_write(self, conversation: Conversation) -> bool:
        """Whether the importer may add to it. Every admin can speak in the group's web chats."""
        imported_by, is_a_web_chat = self.imported_by, conversation.home_id == web_home_id(self.group.id)
        return not imported_by or imported_by.may_write(conversation) or (imported_by.is_admin and is_a_web_chat)

    def _destination(self, line: ArchiveLine, target_id: str | None) -> ImportDestination | None:
        target = self.known.get(target_id or "") if target_id != line["id"] else None
        is_moved = bool(self.file.origin and is_local(line["id"], self.file.origin.group.id))
        is_moved = is_moved and is_local(target_id or line["id"], self.group.id)
        if target and not line["is_open"] and target.reach == "open" and not is_moved:
            raise Refusal("transfer.map.would_open", name=line["name"], target=target.name)
        placed = line | {"id": target_id or line["id"]}
        placed = self._at_home(placed) if is_moved else placed
        if self.imported_by and not (placed := self._within_reach(placed, self.imported_by)):
            return None
        known = self.known.get(placed["id"])
        access, reach, reason = self._visibility(line["id"], placed)
        if not known and access is AccessLevel.GROUP and line["id"] in self.file.channels and (host := self._host()):
            placed |= _as_thread_of(host)
            access, reach, reason = AccessLevel.UNKNOWN, host.reach, "imported_here"
        if self.restricted or (not line["is_open"] and placed["id"] != line["id"]):
            sharing = SharingMode.RESTRICTED
        elif line["id"] in self.file.channels:  # as if it were said there now
            sharing = known.sharing if known else SharingMode.AUTO
        else:  # an archive has each item's own, which cannot be trusted in a conversation that has since been opened
            sharing = SharingMode.RESTRICTED if not line["is_open"] and _is_opened(known) else SharingMode.OPEN
        placed = placed | {"name": known.name if known else placed["name"], "access": int(access)}
        if self.restricted:
            placed |= {"declared_open": 0} if placed["declared_open"] else {}
            reach, reason = "restricted", "asked"
        return ImportDestination(placed, reach, reason, sharing)

    def _topic_destination(self, line: ArchiveLine, chat: ImportDestination) -> ImportDestination | None:
        """Put a topic under its chat, with the same readers. If the chat goes into another, its topics do too."""
        chat_id = line["follows_id"]
        if chat.id not in (chat_id, _detached(chat_id)):
            return chat
        topic_id = chat.id + line["id"].removeprefix(chat_id)
        if topic_id in self.known:
            return self._destination(line, topic_id)
        if self.imported_by and not self.imported_by.is_admin:
            return None
        if known := self.known.get(chat.id):
            # A channel's permissions come with the next sync.
            access = known.access if isinstance(known.access, AccessLevel) else AccessLevel.UNKNOWN
            shared = _as_thread_of(known) | {"access": int(AccessLevel.PRIVATE if self.restricted else access)}
        else:
            shared = {name: chat.line[name] for name in ("home_id", "home_name", "access", "declared_open")}
            hosted = {name: chat.line[name] for name in ("follows_id", "parent_id")}
            shared |= hosted if chat.line["parent_id"] else dict.fromkeys(hosted, chat.id)
        return ImportDestination(line | shared | {"id": topic_id}, chat.reach, "topic", chat.sharing)

    def _at_home(self, line: ArchiveLine) -> ArchiveLine:
        """Fit the row of a web or terminal chat to this group. One that was restricted stays so as it goes on."""
        platform, _, *name = line["id"].split(":", 2)
        home_id = f"{platform}:{self.group.id}"
        line = line | {"home_id": home_id, "home_name": self.group.name, "name": name[0] if name else line["name"]}
        is_new = line["id"] not in self.known and not is_api_origin(line["id"])
        would_open = is_new and home_id == self.group.home_id and (self.restricted or not line["is_open"])
        return line | {"declared_open": 0} if would_open else line

    def _host(self) -> Conversation | None:
        """The channel that the file is imported in, if not everyone in the server can read it."""
        here = self.imported_by.here if self.imported_by else None
        return here if here and here.reach != "open" and _is_described(here.access) else None

    def _within_reach(self, line: ArchiveLine, imported_by: ImportingMember) -> ArchiveLine:
        """Fit a conversation's row to where the member may write, or return an empty one.

        An id that cannot be verified is detached, as it might be another group's.
        """
        if known := self.known.get(line["id"]):
            return line if self._may_write(known) else {}
        if not imported_by.is_admin:
            return line | {"id": imported_by.here.id} if line["is_open"] or imported_by.here.is_direct else {}
        if is_local(line["id"], self.group.id):
            home_id = f"{platform_of(line['id'])}:{self.group.id}"
            declared = 0 if line["declared_open"] == 0 else None
            return line | {"home_id": home_id, "follows_id": None, "parent_id": None, "declared_open": declared}
        parent_id = (
            line["follows_id"]
            if line["follows_id"] in {*imported_by.read_access.readable, *imported_by.unseen}
            else None
        )
        home = {"home_id": imported_by.here.home_id, "home_name": imported_by.here.home_name, "is_direct": 0}
        line = line | {"follows_id": None, "parent_id": None}
        line["declared_open"] = 0 if line["declared_open"] == 0 else None
        if line["id"] in imported_by.unseen:
            return line | home
        line |= {"id": _detached(line["id"]), "home_id": _detached(line["home_id"])}
        line |= home | {"follows_id": parent_id, "parent_id": parent_id} if parent_id else {}
        return {} if (known := self.known.get(line["id"])) and not imported_by.may_write(known) else line

    def _visibility(self, source_id: str, line: ArchiveLine) -> tuple[AccessLevel, str, str]:
        """The access of a conversation that is new, how far it reaches, and why."""
        if known := self.known.get(line["id"]):
            is_imported = known.access is AccessLevel.IMPORTED and known.sharing is SharingMode.AUTO
            return AccessLevel.UNKNOWN, self._imported_reach(line) if is_imported else known.reach, "known"
        is_archived = source_id not in self.file.channels
        is_alone = not is_archived and not self.known and len(self.file.conversations) == 1
        if self.restricted or not (line["is_open"] or is_alone):
            if is_archived and _is_a_channel(line) and line["home_id"] == self.group.home_id:
                return AccessLevel.UNKNOWN, "pending", "channel"
            return AccessLevel.PRIVATE, "restricted", "archived" if is_archived else "private"
        is_linked = is_local(line["id"], self.group.id) and line["home_id"] != self.group.home_id
        if is_linked and not line["declared_open"] and not is_api_origin(line["id"]):
            return AccessLevel.PRIVATE, "restricted", "linked"
        if line["declared_open"] is not None or not _is_a_channel(line):
            reach = "restricted" if line["declared_open"] == 0 else "open"
            reason = "archived" if is_archived else "declared" if line["is_open"] else "alone"
            return AccessLevel.IMPORTED if _is_a_channel(line) else AccessLevel.GROUP, reach, reason
        return AccessLevel.IMPORTED, self._imported_reach(line), "channel"

    def _imported_reach(self, line: ArchiveLine) -> str:
        """Say how far an imported channel shows, by the same rule as `AudienceResolver.of_outsider`."""
        if line["home_id"] == self.group.home_id:
            return "pending"
        is_a_server = any(_is_described(each.access) for each in self.known.values())
        return "unshared" if is_a_server else "open"


def _as_thread_of(host: Conversation) -> ArchiveLine:
    """Return the fields that make a conversation a thread of `host`, with that channel's readers.

    What is imported in a private thread shows nowhere.
    """
    channel_id = host.parent_id or host.id
    follows_id = None if host.is_private_thread else channel_id
    home = {"home_id": host.home_id, "home_name": host.home_name}
    is_restricted_alone = host.parent_id and host.sharing is SharingMode.RESTRICTED
    return home | {
        "parent_id": channel_id,
        "follows_id": follows_id,
        "declared_open": 0 if is_restricted_alone else None,
    }


def _is_a_channel(line: ArchiveLine) -> bool:
    """Whether it is a server's channel, whose platform alone can say who reads it."""
    network = network_of(platform_of(line["id"]))
    return network == SERVER_PLATFORM and not line["is_direct"] and line["home_id"] != line["id"]


def _is_described(access: AccessLevel | ChannelPermissions) -> bool:
    return access is AccessLevel.PUBLIC or isinstance(access, ChannelPermissions)


def _is_opened(conversation: Conversation | None) -> bool:
    """Whether it is open for another reason than a server's permissions, which its messages would follow."""
    return bool(conversation and conversation.reach == "open" and conversation.access is not AccessLevel.PUBLIC)


def _find(id_or_name: str, names: Mapping[str, str]) -> str | None:
    named = [key for key, name in names.items() if name.casefold() == id_or_name.casefold()]
    return id_or_name if id_or_name in names else named[0] if len(named) == 1 else None


def _detached(qualified_id: str) -> str:
    platform, _, rest = qualified_id.partition(":")
    return f"{platform.removesuffix(DETACHED)}{DETACHED}:{rest}"
