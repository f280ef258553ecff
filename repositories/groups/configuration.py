"""A group's settings and access rules. Every message needs both, so they are read and cached as one."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

import orjson

from repositories.db.scope import GroupScopedDatabase

SETTINGS_AND_RULES = """
    SELECT conversation_id, key, value, NULL AS label, NULL AS allows FROM settings WHERE group_id = :group
    UNION ALL SELECT feature, kind, subject_id, label, allows FROM access_rules WHERE group_id = :group
"""


class SubjectKind(StrEnum):
    MEMBER = "member"
    ROLE = "role"
    CHANNEL = "channel"


class Subject(NamedTuple):
    kind: SubjectKind
    id: str
    label: str = ""


class Rule(NamedTuple):
    subject: Subject
    allows: bool


class Configuration(NamedTuple):
    settings: Mapping[str, Mapping[str, object]]  # by conversation, and then by key
    rules: Mapping[str, Sequence[Rule]]  # by feature


async def configuration(db: GroupScopedDatabase) -> Configuration:
    async def load() -> Configuration:
        settings: dict[str, dict[str, object]] = {}
        rules: dict[str, list[Rule]] = {}
        for under, key, value, label, allows in await db.fetch(SETTINGS_AND_RULES):
            if allows is None:
                settings.setdefault(under, {})[key] = orjson.loads(value)
            else:
                rules.setdefault(under, []).append(Rule(Subject(SubjectKind(key), value, label), bool(allows)))
        return Configuration(settings, rules)

    return await db.cached("configuration", load)
