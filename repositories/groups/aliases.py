"""Stores what members are called besides their display names: their nicknames, and the names that they used to have."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from locales import Refusal
from repositories.audience.predicate import Audience
from repositories.audience.resolver import AudienceResolver
from repositories.db.database import Transaction
from repositories.db.scope import GroupRepository
from repositories.messages.queries import keep_former_name
from repositories.names import fold_name
from repositories.provenance import SHOWN, Provenance, record_provenance, remove
from repositories.records import Member
from repositories.search.language import SearchLanguage
from repositories.search.terms import name_terms, terms_as_names
from repositories.search.word_lists import NAMES_OR_VERBS

MOST_NICKNAMES = 5
LONGEST_NICKNAME = 32
MOST_MENTIONED = 8  # members of whom one text is taken to speak
OF_A_CONSENTING_MEMBER = "JOIN members m ON m.group_id = n.group_id AND m.id = n.member_id AND m.opted_out = 0"
NICKNAMES = f"""
    SELECT m.id, m.name AS member_name, n.name, p.seq FROM nicknames n JOIN provenance p ON p.seq = n.provenance_seq
    {OF_A_CONSENTING_MEMBER} WHERE n.group_id = :group AND {SHOWN}"""
FORMER_NAMES = f"""
    SELECT m.id, m.name, n.name, NULL FROM former_names n {OF_A_CONSENTING_MEMBER}
    WHERE n.group_id = :group AND n.name <> m.name"""


@dataclass(frozen=True, slots=True)
class MemberAliases:
    """A member, and the other names by which an audience knows them."""

    member: Member
    nicknames: tuple[str, ...]
    former_names: tuple[str, ...]

    @property
    def aliases(self) -> tuple[str, ...]:
        return (*self.nicknames, *self.former_names)


class AliasIndex:
    """Finds, from a text's search terms, the members with aliases of whom it may speak."""

    def __init__(self, members: Mapping[str, MemberAliases], language: SearchLanguage) -> None:
        self.members, self.language = members, language
        self._by_term = defaultdict[str, list[tuple[MemberAliases, Collection[str]]]](list)
        for each in members.values():
            # Any word of a display name calls a member, but an alias only as a whole: "big" is not "Big Ben".
            parts = [[term] for term in name_terms(each.member.name, language)]
            for needed in filter(None, (*parts, *map(self.terms, each.aliases))):
                self._by_term[needed[0]].append((each, needed))

    def terms(self, text: str) -> list[str]:
        """The terms of a name, or of a text in which "will" may be one."""
        return list(self.word_terms(text))

    def word_terms(self, text: str) -> dict[str, str]:
        return terms_as_names(text, self.language, NAMES_OR_VERBS)

    def mentioned(self, terms: Sequence[str]) -> list[MemberAliases]:
        """Return them in the order in which they come up."""
        candidates = (candidate for term in terms for candidate in self._by_term.get(term, ()))
        found = dict.fromkeys(each for each, needed in candidates if all(term in terms for term in needed))
        return list(found)[:MOST_MENTIONED]

    def owners(self, terms: Sequence[str]) -> dict[str, str]:
        """The ids of those who are mentioned, by each term of any of their names."""
        return {
            term: each.member.id
            for each in self.mentioned(terms)
            for name in (each.member.name, *each.aliases)
            for term in self.terms(name)
        }


class AliasRepository(GroupRepository):
    """Adds, lists and removes members' nicknames under the audience rule, and lists and removes their former names."""

    async def shown(self, audience: Audience) -> Mapping[str, MemberAliases]:
        """Return the members who have aliases, by id. Those who have opted out have none."""

        async def load() -> dict[str, MemberAliases]:
            found = defaultdict[Member, tuple[list[str], list[str]]](lambda: ([], []))
            sql = f"{NICKNAMES} UNION ALL {FORMER_NAMES} ORDER BY 2, 1, 4, 3"
            for member_id, member_name, name, seq in await self._db.fetch(sql, **audience.params):
                nicknames, former_names = found[Member(member_id, member_name)]
                (former_names if seq is None else nicknames).append(name)
            return {
                member.id: MemberAliases(member, _distinct(nicknames)[:MOST_NICKNAMES], _distinct(former_names))
                for member, (nicknames, former_names) in found.items()
            }

        return await self._db.cached(("aliases", replace(audience, persona_id=None)), load)

    async def index(self, audience: Audience, language: SearchLanguage) -> AliasIndex:
        async def load() -> AliasIndex:
            return AliasIndex(await self.shown(audience), language)

        return await self._db.cached(("alias_index", replace(audience, persona_id=None), language), load)

    async def add(self, member: Member, nickname: str, provenance: Provenance) -> None:
        """Give a member a nickname, unless they have it here. Raises `Refusal` at the limit, or if they opted out."""
        audience = await AudienceResolver(self._db).of(provenance.conversation_id)

        async def work(tx: Transaction) -> None:
            known = {fold_name(name) for name in (await _nicknames(tx, member, audience)).values()}
            if fold_name(nickname) in known:
                return
            if len(known) >= MOST_NICKNAMES:
                raise Refusal("memory.nicknames.full", limit=MOST_NICKNAMES)
            seq = await record_provenance(tx, provenance, keeps_access=not provenance.sources)
            if not await tx.execute(
                """INSERT INTO nicknames (provenance_seq, group_id, member_id, name)
                   SELECT :seq, group_id, id, :name FROM members
                   WHERE group_id = :group AND id = :member AND opted_out = 0 AND name <> ''""",
                seq=seq,
                name=nickname,
                member=member.id,
            ):
                raise Refusal("memory.nicknames.no_such_member")

        await self._db.write_cached(work, retracts=False)

    async def keep_username(self, member: Member, username: str, audience: Audience, at: int) -> None:
        """Keep a member's @username among their former names. Anyone who had it before has given it up."""
        name, known = f"@{username.lower()}", (await self.shown(audience)).get(member.id)
        if known and name in known.former_names:
            return

        async def work(tx: Transaction) -> None:
            await tx.execute("DELETE FROM former_names WHERE group_id = :group AND name = :name", name=name)
            sql = "SELECT 1 FROM members WHERE group_id = :group AND id = :id AND opted_out = 0 AND name <> ''"
            if await tx.fetch(sql, id=member.id):
                await keep_former_name(tx, member.id, name, at)

        if name != fold_name(member.name):
            await self._db.write_cached(work, retracts=False)

    async def remove(self, member: Member, alias: str, audience: Audience, by: Provenance) -> None:
        """Remove a nickname that the audience may see, and a former name that is spelt the same."""

        async def work(tx: Transaction) -> None:
            nicknames = await _nicknames(tx, member, audience)
            await remove(tx, [seq for seq, name in nicknames.items() if fold_name(name) == fold_name(alias)], by)
            if not by.turn_id:  # a swipe could not bring it back
                sql = "DELETE FROM former_names WHERE group_id = :group AND member_id = :member AND name = :name"
                await tx.execute(sql, member=member.id, name=alias)

        await self._db.write_cached(work)


async def _nicknames(tx: Transaction, member: Member, audience: Audience) -> dict[int, str]:
    rows = await tx.fetch(f"{NICKNAMES} AND m.id = :member", member=member.id, **audience.params)
    return {seq: name for *_, name, seq in rows}


def _distinct(names: Iterable[str]) -> tuple[str, ...]:
    return tuple({fold_name(name): name for name in names}.values())
