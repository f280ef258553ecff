"""Links a name from an imported chat to the member whose name it is. A link holds in one group only."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo

from bot.core.clock import to_datetime
from bot.core.transcript import plain_name
from bot.memory.erasure import DataEraser
from locales import Refusal, Texts
from repositories.groups.identities import NAME_ONLY, AuthorSummary, IdentityRepository, TiedName
from repositories.names import best_matches
from repositories.records import Member

MEMBER_ID = re.compile(rf"(?!{NAME_ONLY})[a-z]+:\S+")
MOST_NAMESAKES = 20


@dataclass(frozen=True)
class KnownPeople:
    """The people whom someone may name, and those of them who are only a name in an imported chat."""

    members: Sequence[Member]
    unlinked: Sequence[AuthorSummary]

    def find(self, typed: str, other_than: str = "") -> Member | None:
        """Look up one by id or name. A member goes before an imported name. Raises `Refusal` if several fit."""
        matches = _matching([each for each in self.members if each.id != other_than], typed)
        imported = {each.id for each in self.unlinked}
        matches = [each for each in matches if each.id not in imported] or matches
        if len(matches) > 1:
            ids = ", ".join(f"`{each.id}`" for each in matches[:MOST_NAMESAKES])
            raise Refusal("commands.names.tie.several_members", ids=ids)
        return next(iter(matches), None)


@dataclass(frozen=True)
class ImportedNameLink:
    """A planned link from an imported name to a member, with the texts that preview and confirm it."""

    name: AuthorSummary
    member: Member
    is_stranger: bool  # the group has never seen the member
    unwanted: int  # messages that the member's erasure or opt-out rules out

    def preview(self, texts: Texts, zone: tzinfo) -> str:
        values = {"member": display_name(self.member, texts), "id": self.member.id, **_details(self.name, zone)}
        lines = [texts("commands.names.tie.preview", **values)]
        if self.is_stranger:
            lines.append(texts("commands.names.tie.stranger"))
        if self.unwanted:
            lines.append(texts("commands.names.tie.unwanted", count=self.unwanted))
        return "\n".join(lines)

    def receipt(self, texts: Texts) -> str:
        return texts(
            "commands.names.tie.done", name=plain_name(self.name.name), member=display_name(self.member, texts)
        )


async def plan_name_link(
    identities: IdentityRepository, name: str, member: str, known: KnownPeople | None = None
) -> ImportedNameLink:
    """Look up the imported name and the member, each by name or id. Raises `Refusal` unless both are clear.

    They are looked for among those who are `known`, or else in the whole group.
    """
    known = known or KnownPeople(await identities.people(), await identities.unlinked_authors())
    unlinked = {each.id: each for each in known.unlinked}
    names = _matching([each.member for each in known.unlinked], name)
    if len(names) != 1:
        raise Refusal("commands.names.tie.unknown_name")
    imported = unlinked[names[0].id]
    found = known.find(member, other_than=imported.id)
    if not found and not MEMBER_ID.fullmatch(member):
        raise Refusal("commands.names.tie.unknown_member")
    chosen = found or Member(member, imported.name)
    return ImportedNameLink(imported, chosen, not found, await identities.count_unwanted(imported.id, chosen.id))


async def apply_name_link(eraser: DataEraser, group_id: str, link: ImportedNameLink, now: int) -> None:
    await assign_name(eraser, group_id, link.name.id, link.member, now)


async def assign_name(eraser: DataEraser, group_id: str, name_id: str, member: Member, now: int) -> None:
    """Give the member the name's messages, and erase those that their opt-out or erasure rules out."""
    identities = eraser.storage.group(group_id).identities
    await identities.link_name(name_id, member)
    if await identities.count_unwanted(name_id, member.id):
        await eraser.erase(group_id, Member(name_id, ""), now)
    await identities.retire_name(name_id, member.id, now)


async def undo_name_link(identities: IdentityRepository, ties: Sequence[TiedName], name: str, texts: Texts) -> str:
    """Undo the tie that has this name or id, and return the confirmation. Raises `Refusal` unless just one has."""
    names = _matching([each.name.member for each in ties], name)
    if len(names) != 1:
        raise Refusal("commands.names.untie.unknown")
    tied = next(each for each in ties if each.name.id == names[0].id)
    await identities.unlink_name(tied)
    return texts("commands.names.untie.done", name=plain_name(tied.name.name), member=display_name(tied.member, texts))


def describe(name: AuthorSummary, texts: Texts, zone: tzinfo) -> str:
    return texts("commands.names.list.line", **_details(name, zone))


def display_name(member: Member, texts: Texts) -> str:
    return plain_name(member.name) if member.name else texts("commands.names.nameless")


def _details(name: AuthorSummary, zone: tzinfo) -> dict[str, object]:
    first, last = to_datetime(name.first, zone), to_datetime(name.last, zone)
    return {"name": plain_name(name.name), "count": name.messages, "first": first, "last": last}


def _matching(members: Sequence[Member], typed: str) -> list[Member]:
    named, loosely = [each for each in members if each.name], plain_name(typed.removeprefix("@"))
    return (
        [each for each in members if each.id == typed]
        or [each for each in named if each.name == typed]
        or best_matches(loosely, named, lambda each: plain_name(each.name))
    )
