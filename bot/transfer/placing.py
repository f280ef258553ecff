"""Decides where each of a file's conversations goes in the group, and who may see it there."""

import reprlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from bot.transfer.checking import CheckedFile
from locales import Refusal
from repositories.archive.selection import Sight
from repositories.archive.table import Fields
from repositories.conversations import Conversation

HERE = "here"
DETACHED = "-export"  # ends the name of a platform that is none: its conversations exist only as imports


@dataclass(frozen=True)
class Visitor:
    """Somebody who imports in a chat. Unlike the operator, they cannot vouch for what a file says."""

    member_id: str
    is_admin: bool
    here: Conversation
    sight: Sight
    unseen: Collection[str] = ()  # of the file's conversations: those in their home that the bot has yet to hear from

    def may_write(self, conversation_id: str) -> bool:
        if not self.is_admin:
            return conversation_id == self.here.id
        return conversation_id in self.sight.whole or conversation_id in self.sight.open


@dataclass(frozen=True)
class Placement:
    line: Fields  # of the conversation that it goes into
    is_open: bool
    reason: str  # its text is `transfer.visibility.reason.<reason>`
    confines: bool  # what is imported shows only there, even if that is open or becomes so

    @property
    def id(self) -> str:
        return str(self.line["id"])


@dataclass(frozen=True)
class Placer:
    file: CheckedFile
    known: Mapping[str, Conversation]
    restricted: bool
    visitor: Visitor | None

    def place(self, remapping: Sequence[str], recognised: Mapping[str, str]) -> dict[str, Placement]:
        """By the id in the file, without those that are out of the visitor's reach. Each remapping is `OLD=NEW`."""
        targets = {**recognised, **dict(map(self._parse, remapping))}
        placed = {key: self._place(line, targets.get(key)) for key, line in self.file.conversations.items()}
        return {key: placement for key, placement in placed.items() if placement}

    def _parse(self, remapping: str) -> tuple[str, str]:
        old, _, new = (each.strip().removeprefix("#") for each in remapping.partition("="))
        if not old or not new:
            raise Refusal("transfer.map.syntax", given=reprlib.repr(remapping))
        visitor = self.visitor
        if not (source := _find(old, {key: line["name"] for key, line in self.file.conversations.items()})):
            raise Refusal("transfer.map.no_source", name=reprlib.repr(old))
        if visitor and new.casefold() == HERE:
            return source, visitor.here.id
        reachable = {key: each.name for key, each in self.known.items() if not visitor or visitor.may_write(key)}
        if not (target := _find(new, reachable)) and (visitor or ":" not in new):
            raise Refusal("transfer.map.no_target", name=reprlib.repr(new))
        return source, target or new

    def _place(self, line: Fields, target_id: str | None) -> Placement | None:
        is_remapped = target_id not in (None, line["id"])
        if is_remapped and not line["is_open"] and (target := self.known.get(target_id or "")) and target.is_open:
            raise Refusal("transfer.map.would_open", name=line["name"], target=target.name)
        placed = line | {"id": target_id or line["id"]}
        if self.visitor and not (placed := self._within_reach(placed, self.visitor)):
            return None
        if known := self.known.get(placed["id"]):
            placed = placed | {"name": known.name}
        is_open, reason = self._visibility(line["id"], placed)
        if line["id"] in self.file.places:
            confines = not is_open
        else:  # an archive says of each row whether it was open, and may say so of one in a restricted conversation
            confines = self.restricted or (not line["is_open"] and (is_open or placed["id"] != line["id"]))
        declared = {"declared_open": 0} if self.restricted and placed["declared_open"] else {}
        return Placement(placed | {"is_open": int(is_open)} | declared, is_open, reason, confines)

    def _within_reach(self, line: Fields, visitor: Visitor) -> Fields:
        """Empty if it is not. An id that cannot be verified is detached, as it might be another group's."""
        if line["id"] in self.known:
            return line if visitor.may_write(line["id"]) else {}
        if not visitor.is_admin:
            return line | {"id": visitor.here.id} if line["is_open"] or visitor.here.is_direct else {}
        line = line | {"follows_id": None, "declared_open": 0 if line["declared_open"] == 0 else None}
        if line["id"] in visitor.unseen:
            return line | {"home_id": visitor.here.home_id, "home_name": visitor.here.home_name, "is_direct": 0}
        line |= {"id": _detached(line["id"]), "home_id": _detached(line["home_id"])}
        return line if line["id"] not in self.known or visitor.may_write(line["id"]) else {}

    def _visibility(self, source_id: str, line: Fields) -> tuple[bool, str]:
        if self.restricted:
            return False, "asked"
        if known := self.known.get(line["id"]):
            return known.is_open, "known"
        if not (place := self.file.places.get(source_id)):
            return bool(line["is_open"]), "archived"
        if parent := self.known.get(place.follows_id or ""):
            return parent.is_open, "thread"
        if place.is_public:
            return True, "declared"
        is_alone = not self.known and len(self.file.conversations) == 1
        return is_alone, "alone" if is_alone else "private"


def _find(id_or_name: str, names: Mapping[str, str]) -> str | None:
    named = [key for key, name in names.items() if name.casefold() == id_or_name.casefold()]
    return id_or_name if id_or_name in names else named[0] if len(named) == 1 else None


def _detached(qualified_id: str) -> str:
    platform, _, rest = qualified_id.partition(":")
    return f"{platform.removesuffix(DETACHED)}{DETACHED}:{rest}"
