"""Describes who is using a service, whether they came by a chat command or by the dashboard."""

from dataclasses import dataclass

from bot.chat.admission.access.askers import Asker
from bot.chat.rooms import Room
from locales import Texts
from repositories.provenance import Provenance
from repositories.records import Member, Role


@dataclass(frozen=True)
class Actor:
    """The member on whose behalf a service acts, with the room, the time and the language of the request."""

    room: Room
    asker: Asker
    at: int
    texts: Texts

    @property
    def member(self) -> Member:
        return self.asker.member

    @property
    def role(self) -> Role:
        """Their role in the room's group."""
        return self.asker.role

    @property
    def provenance(self) -> Provenance:
        return Provenance(self.room.id, self.member, self.at)
