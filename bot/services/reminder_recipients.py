"""Works out whom a reminder is for, and whether they would see it where it is posted."""

import re
from functools import partial

from bot.chat.rooms import Room, RoomService
from bot.core.messages import platform_of
from bot.core.platform.errors import PlatformError
from bot.core.platform.protocol import Platform
from bot.core.transcript import plain_name
from bot.memory.member_names import members_named
from locales import Refusal
from repositories.audience.permissions import ChannelPermissions
from repositories.groups.identities import NAME_ONLY
from repositories.names import fold_name
from repositories.records import Member
from repositories.search.terms import words
from repositories.work.schedule_records import Recipient

THE_ASKER = ("", "me", "myself", "i", "self", "user", "the user", "asker", "the asker", "null", "none", "私", "自分")
EVERYONE = (
    "everyone",
    "everybody",
    "all",
    "us",
    "us all",
    "here",
    "room",
    "channel",
    "group",
    "the group",
    "全員",
    "みんな",
    "皆",
)
MENTION = re.compile(r"<@!?(\d+)>|@?\+?(\d{5,})|(@\S+:\S+)")  # on Discord, WhatsApp and Matrix
MOST_NAMESAKES = 5  # each may cost a request to the platform
LOOKBACK = 200  # messages that are searched for one of theirs


async def find_recipient(
    rooms: RoomService, platform: Platform, room: Room, asker: Member, who: str, request: str
) -> Recipient:
    """Resolve a name, nickname, mention or "everyone". Raises `Refusal` unless it fits one reader of the room.

    `request` is what the asker wrote, of which `who` may be the model's reading.
    """
    word = fold_name(who).removeprefix("@")
    if word in THE_ASKER or word == fold_name(asker.name):
        return Recipient()
    named = [] if word in EVERYONE else await _members_meant(room, who.strip())
    if [each.id for each in named] == [asker.id] and not await _may_be_another(room, asker, who, request):
        return Recipient()
    if room.conversation.is_direct:
        raise Refusal("reminders.who.direct")
    if word in EVERYONE:
        return Recipient(is_everyone=True)
    found = await _only_reader(rooms, platform, room, named)
    if await _may_be_another(room, found, who, request):
        raise Refusal("reminders.who.unsure", name=plain_name(found.name))
    return Recipient(None if found.id == asker.id else found)


async def _only_reader(rooms: RoomService, platform: Platform, room: Room, named: list[Member]) -> Member:
    if not named:
        raise Refusal("reminders.who.unknown")
    if len(named) <= MOST_NAMESAKES:
        try:
            named = [each for each in named if await _can_read(rooms, platform, room, each)]
        except PlatformError:
            raise Refusal("reminders.who.unchecked") from None
    if not named:
        raise Refusal("reminders.who.absent")
    if len(named) > 1:
        raise Refusal(
            "reminders.who.several", names=", ".join(plain_name(each.name) for each in named[:MOST_NAMESAKES])
        )
    return named[0]


async def _members_meant(room: Room, who: str) -> list[Member]:
    if mention := MENTION.fullmatch(who):
        address = re.compile(rf"[^:]+:{re.escape(mention[mention.lastindex or 0])}(@.*)?")
        return [each for each in await room.store.members.consenting() if address.fullmatch(each.id)]
    return [each for each in await members_named(room.store, room.audience, who) if not each.id.startswith(NAME_ONLY)]


async def _may_be_another(room: Room, found: Member, who: str, request: str) -> bool:
    """Whether "Dan" may not mean the Dan Smith who was found, but a Dan whom we do not know or cannot remind."""
    named, written = partial(members_named, room.store, room.audience), fold_name(request)
    if MENTION.fullmatch(who.strip()) or fold_name(found.name) in written:
        return False
    is_whole = bool(await named(who, among=[found], wholly=True))
    if is_whole and fold_name(who) in written:
        return False
    # A platform writes a mention out with the whole present name, so "@Dan" is somebody who is called just that.
    for mentioned in set(words(" ".join(re.findall(r"@(\w+)", request)))).intersection(words(f"{who} {found.name}")):
        if not await named(mentioned, among=[found], wholly=True):
            return True
    everyone = [*await room.store.members.consenting(), *await room.store.members.opted_out()]
    others = [each for each in everyone if each.id != found.id and not each.id.startswith(NAME_ONLY)]
    return not is_whole and bool(await named(who, among=others))


async def _can_read(rooms: RoomService, platform: Platform, room: Room, member: Member) -> bool:
    """Ask the platform. Where it cannot tell, as in a private thread or over a bridge, they must have spoken here."""
    here = room.conversation
    is_private_thread = here.parent_id and not here.follows_id
    if platform_of(member.id) == platform.name and not is_private_thread:
        if isinstance(here.access, ChannelPermissions) and (server := rooms.access.platform(here.home_id)):
            reader = await server.reader(here.home_id, member.id, None)
            return bool(reader and here.access.lets_read(reader))
        if platform.traits.is_by_invitation:
            return await platform.has_member(here.home_id, member.id)
    return any(each.author.id == member.id for each in await room.store.timeline.latest(room.id, LOOKBACK))
