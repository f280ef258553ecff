"""Evaluates allow and deny rules. A request must pass both those about channels and those about people."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from repositories.groups.configuration import AccessRule, AccessSubjectKind

EVERYONE = "everyone"  # the id of the role that all have

CHAT = "chat"  # being answered at all, and the commands that cost money
PERSONA, TOOL, COMMAND = "persona:", "tool:", "command:"  # each is followed by an id or a name
BLOCKS, EXEMPTIONS, BOTS, PROXIES = "blocks", "exemptions", "bots", "proxies"  # plain lists


@dataclass(frozen=True, slots=True)
class FeatureRules:
    """The allow and deny rules of one feature, such as chat, a persona, a tool or a command."""

    entries: Sequence[AccessRule] = ()
    needs_grant: bool = False  # people are denied unless a rule allows them

    def lists(self, kind: AccessSubjectKind, *ids: str | None) -> bool:
        return self._decide(kind, ids) is not None

    def allow_channel(self, nearest_first: Sequence[str]) -> bool:
        decided = (self._decide(AccessSubjectKind.CHANNEL, [each]) for each in nearest_first)
        return next((each for each in decided if each is not None), self.allow_other_channels)

    def allow_person(self, member_id: str, role_ids: Collection[str]) -> bool:
        decided = self._decide(AccessSubjectKind.MEMBER, [member_id]), self._decide(AccessSubjectKind.ROLE, role_ids)
        return next((each for each in decided if each is not None), self.allow_other_people)

    @property
    def allow_other_channels(self) -> bool:
        return not self._has(AccessSubjectKind.CHANNEL, allows=True)

    @property
    def allow_other_people(self) -> bool:
        if (decided := self._decide(AccessSubjectKind.ROLE, [EVERYONE])) is not None:
            return decided
        if self.needs_grant or self._has(AccessSubjectKind.ROLE, allows=True):
            return False
        # Beside a denied role, an allowed member is an exception to it and not the start of a list.
        return self._has(AccessSubjectKind.ROLE, allows=False) or not self._has(AccessSubjectKind.MEMBER, allows=True)

    @property
    def limit_people(self) -> bool:
        return self.needs_grant or any(rule.subject.kind is not AccessSubjectKind.CHANNEL for rule in self.entries)

    @property
    def name_roles(self) -> bool:
        return any(rule.subject.kind is AccessSubjectKind.ROLE and rule.subject.id != EVERYONE for rule in self.entries)

    def _has(self, kind: AccessSubjectKind, *, allows: bool) -> bool:
        return any(rule.subject.kind is kind and rule.allows == allows for rule in self.entries)

    def _decide(self, kind: AccessSubjectKind, ids: Collection[str | None]) -> bool | None:
        """Return whether the rules allow these subjects, or None if no rule names any. Deny beats allow."""
        decided = [rule.allows for rule in self.entries if rule.subject.kind is kind and rule.subject.id in ids]
        return all(decided) if decided else None
