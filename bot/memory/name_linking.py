"""Links a name from an imported chat to the member whose name it is. A link holds in one group only."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo

from bot.core.clock import to_datetime
from bot.core.transcript import plain_name
from bot.memory.erasure import DataEraser
from locales import Refusal, Texts
from repositories.groups.identities import NAME_ONLY, IdentityRepository, ImportedAuthor
from repositories.names import best_matches
from repositories.records import Member

MEMBER_ID = re.compile(rf"(?!{NAME_ONLY})[a-z]+:\S+")


@dataclass(frozen=True)
class ImportedNameLink:
    """A planned link from an imported name to a member, with the texts that preview and confirm it."""

    name: ImportedAuthor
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


async def plan_name_link(identities: IdentityRepository, name: str, member: str) -> ImportedNameLink:
    """Look up the imported name and the member, each by name or id. Raises `Refusal` unless both are clear."""
    unlinked = {each.id: each for each in await identities.unlinked_authors()}
    names = _matching([Member(each.id, each.name) for each in unlinked.values()], name)
    if len(names) != 1:
        raise Refusal("commands.names.tie.unknown_name")
    imported = unlinked[names[0].id]
    matches = _matching([each for each in await identities.people() if each.id != imported.id], member)
    matches = [each for each in matches if each.id not in unlinked] or matches
    if len(matches) > 1:
        raise Refusal("commands.names.tie.several_members", ids=", ".join(f"`{each.id}`" for each in matches))
    if not matches and not MEMBER_ID.fullmatch(member):
        raise Refusal("commands.names.tie.unknown_member")
    chosen = matches[0] if matches else Member(member, imported.name)
    return ImportedNameLink(imported, chosen, not matches, await identities.count_unwanted(imported.id, chosen.id))


async def apply_name_link(eraser: DataEraser, group_id: str, link: ImportedNameLink, now: int) -> None:
    await assign_name(eraser, group_id, link.name.id, link.member, now)


async def assign_name(eraser: DataEraser, group_id: str, name_id: str, member: Member, now: int) -> None:
    """Give the member the name's messages, and erase those that their opt-out or erasure rules out."""
    identities = eraser.storage.group(group_id).identities
    await identities.link_name(name_id, member)
    if await identities.count_unwanted(name_id, member.id):
        await eraser.erase(group_id, Member(name_id, ""), now)
    await identities.retire_name(name_id, member.id, now)


def describe(name: ImportedAuthor, texts: Texts, zone: tzinfo) -> str:
    return texts("commands.names.list.line", **_details(name, zone))


def display_name(member: Member, texts: Texts) -> str:
    return plain_name(member.name) if member.name else texts("commands.names.nameless")


def _details(name: ImportedAuthor, zone: tzinfo) -> dict[str, object]:
    first, last = to_datetime(name.first, zone), to_datetime(name.last, zone)
    return {"name": plain_name(name.name), "count": name.messages, "first": first, "last": last}


def _matching(members: Sequence[Member], typed: str) -> list[Member]:
    named, loosely = [each for each in members if each.name], plain_name(typed.removeprefix("@"))
    return (
        [each for each in members if each.id == typed]
        or [each for each in named if each.name == typed]
        or best_matches(loosely, named, lambda each: plain_name(each.name))
    )
