"""Decides which models do a piece of work, and whose key pays for it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import cast

from bot.chat.rooms import Room
from bot.config.model_choices import BACKGROUND_MODELS, CHEAPER_MODELS, PERSONA_MODELS, REPLY_MODELS, VISION_MODELS
from bot.config.models import MEMBER_KEYS, REASONING_EFFORT
from bot.config.setting import SettingOrigin
from bot.providers.account import ProviderAccount
from bot.providers.catalogue import Effort
from bot.providers.chain import ModelChainLink, ModelFallbackChain
from bot.providers.operator_models import OperatorModels
from bot.providers.private_accounts import PrivateAccountFactory
from repositories.records import DEFAULT_PERSONA, Member
from repositories.spending.records import Payer

DEFAULT = "default"  # in a choice, it stands for the operator's model and its fallbacks


class ModelPurpose(StrEnum):
    """Names the kind of work that a model is chosen for."""

    REPLY = "reply"
    RECAP = "recap"
    EXTRACTION = "extraction"
    CATCHUP = "catchup"
    VISION = "vision"
    PLUGIN = "plugin"


@dataclass(frozen=True, slots=True)
class ModelChainRequest:
    """Tells middleware what a chain of models is being built for, and for whom."""

    room: Room
    purpose: ModelPurpose
    member: Member | None  # for whom it is done
    turn_id: str
    cheaper: Sequence[ModelChainLink]  # for when a budget is nearly spent
    label: str = ""  # under which it is charged, if not its purpose


ChainMiddleware = Callable[[ModelChainRequest, Sequence[ModelChainLink]], Sequence[ModelChainLink]]


@dataclass(frozen=True)
class ModelSelector:
    """Builds the chain of models, fallbacks included, from the member's, the group's and the operator's choices."""

    operator: OperatorModels
    own: PrivateAccountFactory
    middleware: Sequence[ChainMiddleware] = ()  # each may wrap, add or drop links, and leaves at least one

    def chain(
        self,
        room: Room,
        purpose: ModelPurpose,
        member: Member | None = None,
        *,
        persona_id: str = DEFAULT_PERSONA,
        member_may_pay: bool = True,
        turn_id: str = "",
        label: str = "",
    ) -> ModelFallbackChain:
        """Return the models to try, in order. It needs no query, so make a new chain for each piece of work."""
        links: Sequence[ModelChainLink]
        if purpose is ModelPurpose.REPLY:
            theirs = self._member_links(room, member) if member and member_may_pay else []
            links = [*theirs, *self._for_replies(room, persona_id)]
        else:
            links = self._for_vision(room) if purpose is ModelPurpose.VISION else self._for_background(room)
        for middleware in self.middleware:
            request = ModelChainRequest(room, purpose, member, turn_id, self.cheaper(room, links), label)
            links = middleware(request, links)
        effort = room.settings[REASONING_EFFORT]
        if purpose is not ModelPurpose.REPLY:  # other work gets no more thinking than the model gives it anyway
            return ModelFallbackChain(links, "none" if effort == "none" else None)
        return ModelFallbackChain(links, None if effort == "auto" else cast(Effort, effort), caches_prompt=True)

    def resolve(self, room: Room, references: Sequence[str]) -> list[ModelChainLink]:
        """Return the referenced models that the group may use now.

        Its own account hides the operator's of the same name.
        """
        links = []
        for reference in references:
            name, _, model = reference.partition("/")
            if reference == DEFAULT:
                links += self.operator.links(self.operator.for_replies)
            elif any(key.name == name and not key.member_id for key in room.model_keys):
                links += [account.link(model)] if (account := self.group_account(room, name)) else []
            elif self.operator.offers(reference):
                links += self.operator.links([reference])
        return links

    def group_account(self, room: Room, name: str) -> ProviderAccount | None:
        stored = next((key for key in room.model_keys if key.name == name and not key.member_id), None)
        return self.own.open(room.group.id, stored) if stored else None

    def _for_replies(self, room: Room, persona_id: str | None = None) -> list[ModelChainLink]:
        """Take the first usable choice: the conversation's, the persona's, the group's, or the operator's."""
        settings = room.settings
        choices = [settings[PERSONA_MODELS].get(persona_id or "", ()), settings[REPLY_MODELS]]
        if settings.origin(REPLY_MODELS) is SettingOrigin.CONVERSATION:
            choices.reverse()
        return next(links for choice in (*choices, [DEFAULT]) if (links := self.resolve(room, choice)))

    def _for_background(self, room: Room) -> list[ModelChainLink]:
        """Choose the models for background work.

        A group that pays for its replies uses the same key, so its text goes nowhere else.
        """
        if chosen := self.resolve(room, room.settings[BACKGROUND_MODELS]):
            return chosen
        replying = self._for_replies(room)
        cheaper = self.operator.links(self.operator.for_background)
        return cheaper if cheaper and replying[0].payer is Payer.OPERATOR else replying

    def _for_vision(self, room: Room) -> list[ModelChainLink]:
        """Choose the models that accept images. If none does, return one that does not, which `sees_images` reveals."""
        candidates = [
            *(self.resolve(room, room.settings[VISION_MODELS]) or self.operator.links(self.operator.for_vision)),
            *self._for_background(room),
            *self._for_replies(room),
        ]
        return list({link.reference: link for link in candidates if link.model.sees_images}.values()) or candidates[:1]

    def cheaper(self, room: Room, links: Sequence[ModelChainLink]) -> list[ModelChainLink]:
        """Choose the models for a budget that is nearly spent.

        A group on its own key never falls back on the operator's.
        """
        operators = () if any(link.payer is Payer.GROUP for link in links) else self.operator.near_limit
        return self.resolve(room, room.settings[CHEAPER_MODELS]) or self.operator.links(operators)

    def _member_links(self, room: Room, member: Member) -> list[ModelChainLink]:
        """Use the member's own key, if an admin allows that: its holder can read the prompts that are sent with it."""
        stored = next((key for key in room.model_keys if key.member_id == member.id), None)
        if not stored or not allows_member_key(room, has_url=bool(stored.host)):
            return []
        account = self.own.open(room.group.id, stored)
        return [account.link(stored.model)] if account else []


def allows_member_key(room: Room, *, has_url: bool) -> bool:
    return room.settings[MEMBER_KEYS] in (("endpoints",) if has_url else ("providers", "endpoints"))
