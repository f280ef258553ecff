"""`/group audience` shows and sets which other conversations may see what is said in a channel."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Literal

from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import Autocomplete, OptionSuggestion, command
from bot.commands.framework.pickers import PickedChannel, PickedRole, PickerValue
from bot.core.platform.protocol import Button
from bot.core.transcript import plain_name
from bot.services import sharing
from bot.services.sharing import Obstacle, SharingComparison, SharingReport
from locales import Refusal, Texts
from repositories.audience.predicate import AccessLevel, SharingMode
from repositories.groups.conversations import Conversation
from repositories.records import Role

MOST_NAMES, MOST_REASONS = 12, 4


async def _imported(call: Call, typed: Mapping[str, str]) -> list[OptionSuggestion]:
    """Suggest the channels that are known only from an imported file, which a platform's picker does not offer."""
    found = await call.room.store.conversations.all() if call.role >= Role.ADMIN else []
    named = (each for each in found if typed["imported"].casefold() in each.name.casefold())
    return [OptionSuggestion(each.id, each.name) for each in named if each.access is AccessLevel.IMPORTED]


@command("group audience", role=Role.ADMIN, of_place=True)
async def set_audience(
    call: Call,
    audience: Literal["open", "restricted", "auto", "share"] | None = None,
    channel: PickedChannel | None = None,
    imported: Annotated[str, Autocomplete(_imported)] = "",
    members_role: PickedRole | None = None,
    confirm: bool = False,
) -> Reply:
    if call.role < Role.ADMIN:  # a linked chat may close itself, but not open itself
        if channel or imported or members_role or audience in ("open", "share"):
            raise Refusal("commands.errors.needs_admin")
        if not audience:
            return Reply(call.texts(f"commands.group.reach.{call.room.conversation.reach}"))
    named = await PickedChannel.read(call, "imported", imported) if imported else channel
    subject = await _find(call, named) if named else call.room.conversation
    if members_role:
        await sharing.set_members_role(call.services.rooms, call.room, members_role.id)
    if audience == "share":
        return await _share(call, subject, confirm)
    return await (_declare(call, subject, sharing.DECLARATIONS[audience]) if audience else _report(call, subject))


async def advise_on_members_role(call: Call) -> tuple[list[str], tuple[Button, ...]]:
    """Return a line that names the members' role or suggests one, and a button to accept the suggestion."""
    home_id = call.room.group.home_id or ""
    if not call.room.is_home or not (platform := call.services.rooms.access.platform(home_id)):
        return [], ()
    role_id = (await call.room.store.audiences.summary()).members_role_id
    if name := sharing.role_names(call.services.rooms, call.room).get(role_id or ""):
        return [call.texts("commands.group.audience.members_role", role=name)], ()
    if not (role := sharing.suggest_members_role(platform, home_id)):
        return [], ()
    name = plain_name(role.name)
    button = Button(call.texts("commands.group.audience.use_role"), f"/group audience members_role:{role.id}")
    return [call.texts("commands.group.audience.suggestion", role=name)], (button,)


def listed(names: Sequence[str], texts: Texts) -> str:
    shown = ", ".join(map(plain_name, names[:MOST_NAMES]))
    return texts("commands.group.and_more", names=shown, count=more) if (more := len(names) - MOST_NAMES) > 0 else shown


async def _find(call: Call, channel: PickerValue) -> Conversation:
    """Look up the channel. One that the caller cannot read is refused just as one that does not exist."""
    room, conversations = call.room, call.room.store.conversations
    home_id = room.conversation.home_id
    platform = call.services.rooms.access.platform(home_id) if room.is_home else None
    if platform and not await conversations.get(channel.id) and platform.permissions(home_id, {channel.id}):
        await conversations.save(  # such as a forum, where nobody speaks
            Conversation(
                channel.id, channel.name, home_id, room.conversation.home_name, None, False, AccessLevel.UNKNOWN
            )
        )
        await call.services.rooms.sync_access(home_id)
    found = await conversations.get(channel.id)
    if not found or not (found.access is AccessLevel.IMPORTED or found.id in await _permitted(call)):
        raise Refusal("commands.picked.unknown.PickedChannel", name="channel")
    return found


async def _permitted(call: Call) -> frozenset[str]:
    """The conversations that the caller can read on their platform, whatever has been declared of them."""
    return await call.room.store.conversations.permitted_to(await call.audience())


async def _declare(call: Call, subject: Conversation, mode: SharingMode) -> Reply:
    subject = await sharing.declare(call.room.store, subject, mode, call.caller.at)
    lines, buttons = await _withheld(call, subject) if mode is not SharingMode.RESTRICTED else ([], ())
    if subject.id == call.room.id and not lines:
        return Reply(call.texts(f"commands.group.reach.{subject.reach}"), is_private=False)
    text = "\n".join([_heading(call, subject), *lines])
    return Reply(text, buttons=buttons, is_private=subject.id != call.room.id)


async def _share(call: Call, subject: Conversation, confirm: bool) -> Reply:
    if confirm:
        return Reply(await sharing.share_past(call.room.store, subject, call.texts))
    line = f"/group audience audience:share channel:{subject.id} confirm:true"
    button = Button(call.texts("commands.group.audience.share.confirm"), line)
    return Reply(sharing.sharing_warning(subject, call.texts), buttons=(button,))


async def compare_with_others(call: Call, subject: Conversation) -> SharingReport:
    """Compare a conversation with those of its server that the caller can read."""
    await call.services.rooms.map_channels(call.room)
    among = (await _permitted(call)).intersection(call.services.rooms.conversations_of(call.room.group))
    everything = await call.room.store.conversations.all()
    others = [each for each in everything if each.id in among and each.home_id == subject.home_id]
    return await SharingComparison(call.room.store, others).report(subject)


async def _report(call: Call, subject: Conversation) -> Reply:
    store, texts, report = call.room.store, call.texts, await compare_with_others(call, subject)
    lines = [_heading(call, subject)]
    shared = {"both_ways": report.both_ways, "draws_on": report.draws_on, "shows_in": report.shows_in}
    lines += [
        texts(f"commands.group.audience.{key}", names=listed([each.name for each in found], texts))
        for key, found in shared.items()
        if found
    ]
    lines += _explain(call, "not_drawn_on", report.not_drawn_on)
    lines += _explain(call, "not_shown_in", report.not_shown_in) if subject.reach != "restricted" else []
    readable = await store.conversations.readable_by(await call.audience())
    unshared = [each for each in await store.conversations.all() if each.access is AccessLevel.IMPORTED]
    if names := [each.name for each in unshared if each.id not in readable]:
        lines.append(texts("commands.group.audience.imported", names=listed(names, texts)))
    withheld, share = await _withheld(call, subject)
    advice, use_role = await advise_on_members_role(call)
    return Reply("\n".join([*lines, *withheld, *advice]), buttons=(*share, *use_role))


def _heading(call: Call, subject: Conversation) -> str:
    reach = call.texts(f"commands.group.reach.{subject.reach}")
    return call.texts("commands.group.audience.heading", name=plain_name(subject.name), reach=reach)


def _explain(call: Call, key: str, obstacles: Mapping[Conversation, Obstacle]) -> Iterator[str]:
    """Say why memory is not shared with these conversations: a line for each reason, the commonest first."""
    names, roles = defaultdict[str, list[str]](list), sharing.role_names(call.services.rooms, call.room)
    for conversation, obstacle in obstacles.items():
        names[_reason(call.texts, key, obstacle, roles)].append(conversation.name)
    reasons = sorted(names, key=lambda reason: -len(names[reason]))
    for reason in reasons[:MOST_REASONS]:
        yield call.texts(f"commands.group.audience.{key}.line", names=listed(names[reason], call.texts), reason=reason)
    if rest := [name for reason in reasons[MOST_REASONS:] for name in names[reason]]:
        yield call.texts(f"commands.group.audience.{key}.rest", names=listed(rest, call.texts))


def _reason(texts: Texts, key: str, obstacle: Obstacle, roles: Mapping[str, str]) -> str:
    if isinstance(obstacle, str):
        return texts(f"commands.group.audience.{key}.{obstacle}")
    return texts(f"commands.group.audience.{key}.outsider", who=sharing.describe_outsider(obstacle, roles, texts))


async def _withheld(call: Call, subject: Conversation) -> tuple[list[str], tuple[Button, ...]]:
    messages, items = await call.room.store.conversations.count_withheld(subject.id)
    if subject.reach == "restricted" or not (messages or items):
        return [], ()
    share = f"/group audience audience:share channel:{subject.id}"
    line = call.texts("commands.group.audience.withheld", messages=messages, items=items)
    return [line], (Button(call.texts("commands.group.audience.share.button"), share),)


COMMANDS = (set_audience,)
