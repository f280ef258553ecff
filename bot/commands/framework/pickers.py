"""Options that name a member, a role or a channel. Discord has pickers for them; elsewhere they are typed."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from bot.chat.admission.access.rules import EVERYONE
from bot.commands.framework.call import Call
from bot.core.platform.web_chat import is_api_origin
from bot.memory.member_names import members_named
from locales import Refusal
from repositories.groups.configuration import AccessSubjectKind
from repositories.names import best_matches

HERE = "here"
QUALIFIED_ID = re.compile(r"[a-z-]+:\S{1,100}")
NUMBER = re.compile(r"\+?[\d ()-]+")


@dataclass(frozen=True)
class PickerValue(ABC):
    """A member, role or channel that was given as an option, by a platform's picker or by typing."""

    id: str
    name: str

    @classmethod
    @abstractmethod
    async def known(cls, call: Call) -> Sequence["PickerValue"]:
        """The candidates that a typed name is matched against."""

    @classmethod
    async def read(cls, call: Call, option: str, typed: str) -> "PickerValue":
        """Resolve a typed name, phone number or id. Raises `Refusal` if it fits several, or none and is no full id."""
        wanted = typed.strip().lstrip("@#")
        known = await cls.known(call)
        by_id = [each for each in known if each.has_id(wanted)]
        found = {each.id: each for each in (*by_id, *await cls._named(call, wanted, known))}
        if len(found) > 1:
            raise Refusal("commands.picked.several", name=option, ids=", ".join(f"`{each}`" for each in found))
        if not found and not QUALIFIED_ID.fullmatch(wanted):
            raise Refusal(f"commands.picked.unknown.{cls.__name__}", name=option)
        return next(iter(found.values()), cls(wanted, wanted))

    @classmethod
    async def _named(cls, call: Call, typed: str, known: Sequence["PickerValue"]) -> Sequence["PickerValue"]:
        return best_matches(typed, known, lambda each: each.name)

    def has_id(self, typed: str) -> bool:
        number = re.sub(r"\D", "", typed) if NUMBER.fullmatch(typed) else None
        bare_id = self.id.partition(":")[2].partition("@")[0]
        return typed.casefold() == self.id.casefold() or number == bare_id


@dataclass(frozen=True)
class PickedMember(PickerValue):
    """The value of an option that names a member or another bot."""

    is_bot: bool = False

    @classmethod
    async def known(cls, call: Call) -> Sequence[PickerValue]:
        return [cls(member.id, member.name) for member in await call.room.store.members.consenting()]

    @classmethod
    async def _named(cls, call: Call, typed: str, known: Sequence[PickerValue]) -> Sequence[PickerValue]:
        return [cls(each.id, each.name) for each in await members_named(call.room.store, call.room.audience, typed)]


class PickedRole(PickerValue):
    """The value of an option that names a role. As text, it finds only `everyone` and roles that have rules."""

    @classmethod
    async def known(cls, call: Call) -> Sequence[PickerValue]:
        subjects = (rule.subject for rules in (await call.room.store.access.all()).values() for rule in rules)
        return [
            cls(EVERYONE, EVERYONE),
            *(cls(each.id, each.label) for each in subjects if each.kind is AccessSubjectKind.ROLE),
        ]


@dataclass(frozen=True)
class PickedChannel(PickerValue):
    """The value of an option that names a channel or a category. As text, `here` is the caller's conversation."""

    is_category: bool = False

    @classmethod
    async def known(cls, call: Call) -> Sequence[PickerValue]:
        return [
            cls(each.id, each.name) for each in await call.room.store.conversations.all() if not is_api_origin(each.id)
        ]

    @classmethod
    async def read(cls, call: Call, option: str, typed: str) -> PickerValue:
        return await super().read(call, option, call.room.id if typed.strip().casefold() == HERE else typed)
