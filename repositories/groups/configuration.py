"""Loads a group's settings and access rules. Every message needs both, so they are read and cached as one."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

import orjson

from repositories.db.scope import GroupScopedDatabase

SETTINGS_AND_RULES = """
    SELECT conversation_id, key, value, NULL AS label, NULL AS allows FROM settings WHERE group_id = :group
    UNION ALL SELECT feature, kind, subject_id, label, allows FROM access_rules WHERE group_id = :group
"""


class AccessSubjectKind(StrEnum):
    """Whether an access rule is about a member, a role or a channel."""

    MEMBER = "member"
    ROLE = "role"
    CHANNEL = "channel"


class AccessSubject(NamedTuple):
    """The member, role or channel that an access rule is about, with a label to show for it."""

    kind: AccessSubjectKind
    id: str
    label: str = ""


class AccessRule(NamedTuple):
    """Allows or denies a feature to one member, role or channel."""

    subject: AccessSubject
    allows: bool


class GroupConfiguration(NamedTuple):
    """All of a group's stored settings and access rules, as one cached value."""

    settings: Mapping[str, Mapping[str, object]]  # by conversation, and then by key
    rules: Mapping[str, Sequence[AccessRule]]  # by feature


async def configuration(db: GroupScopedDatabase) -> GroupConfiguration:
    async def load() -> GroupConfiguration:
        settings: dict[str, dict[str, object]] = {}
        rules: dict[str, list[AccessRule]] = {}
        for under, key, value, label, allows in await db.fetch(SETTINGS_AND_RULES):
            if allows is None:
                settings.setdefault(under, {})[key] = orjson.loads(value)
            else:
                rules.setdefault(under, []).append(
                    AccessRule(AccessSubject(AccessSubjectKind(key), value, label), bool(allows))
                )
        return GroupConfiguration(settings, rules)

    return await db.cached("configuration", load)
