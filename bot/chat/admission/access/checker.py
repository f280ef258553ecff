"""Checks a member's request against the group's access rules and cooldowns."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bot.chat.admission.access.askers import Asker, PlatformRoleLookup
from bot.chat.admission.access.rules import (
    BLOCKS,
    BOTS,
    CHAT,
    COMMAND,
    EVERYONE,
    EXEMPTIONS,
    PERSONA,
    TOOL,
    FeatureRules,
)
from bot.chat.rooms import Room
from bot.config.access import COOLDOWNS
from bot.core.clock import SECOND
from locales import Texts
from repositories.groups.configuration import AccessSubjectKind
from repositories.groups.cooldowns import Cooldown, RemainingCooldown
from repositories.records import AdmissionVerdict, Disposition


@dataclass(frozen=True, slots=True)
class Denial:
    """A refusal by an access rule or a cooldown, which can explain itself to the member."""

    disposition: Disposition
    rule: str
    seconds: int = 0  # until it would be allowed

    @property
    def verdict(self) -> AdmissionVerdict:
        return AdmissionVerdict(self.disposition, self.rule)

    def explain(self, texts: Texts) -> str:
        reason = texts(f"commands.why.rule.{self.rule}")
        if self.seconds:
            reason = texts("commands.access.wait", reason=reason, seconds=self.seconds)
        return texts("commands.why.verdict", disposition=f"{self.disposition}: {self.rule}", reason=reason)


async def rules_of(room: Room, feature: str, *, needs_grant: bool = False) -> FeatureRules:
    return FeatureRules((await room.store.access.all()).get(feature, ()), needs_grant)


@dataclass(frozen=True)
class AccessChecker:
    """Applies blocks, allow and deny rules, and cooldowns. Each check returns a `Denial`, or None if it passes."""

    roles: PlatformRoleLookup

    async def check_block(self, room: Room, asker: Asker, via: str | None = None) -> Denial | None:
        """Refuse a blocked member. `via` is the webhook or application that spoke for them."""
        if not (await rules_of(room, BLOCKS)).lists(AccessSubjectKind.MEMBER, asker.member.id, via):
            return None
        return None if (await self.roles.complete(room, asker)).is_admin else Denial(Disposition.BLOCKED, "blocked")

    async def check_chat(self, room: Room, asker: Asker, via: str | None = None) -> Denial | None:
        """Check that they may be answered here. A bot that was admitted by name passes the rules about people."""
        is_admitted = (await rules_of(room, BOTS)).lists(AccessSubjectKind.MEMBER, asker.member.id, via)
        return await self.check_block(room, asker, via) or await self._check(room, CHAT, [] if is_admitted else [asker])

    async def check_persona(self, room: Room, asker: Asker, persona_id: str, via: str | None = None) -> Denial | None:
        """Check that this persona may answer them here. It starts no cooldown."""
        return await self.check_chat(room, asker, via) or await self._check(room, PERSONA + persona_id, [asker])

    async def check_command(self, room: Room, asker: Asker, path: Sequence[str], *, needs_grant: bool) -> Denial | None:
        """Check the rules of the command's topic, and then its own. Nobody needs a grant in their own direct chat."""
        needs_grant = needs_grant and not room.conversation.is_direct
        return (
            await self.check_block(room, asker)
            or await self._check(room, COMMAND + path[0], [asker])
            or await self._check(room, COMMAND + " ".join(path), [asker], needs_grant=needs_grant)
        )

    async def forbidden_tools(self, room: Room, askers: Sequence[Asker]) -> frozenset[str]:
        """Return the tools that any of the askers may not use here, so that nobody can borrow another's rights."""
        ruled = [feature for feature in await room.store.access.all() if feature.startswith(TOOL)]
        if ruled:
            askers = [await self.roles.complete(room, asker) for asker in askers]
        return frozenset([each.removeprefix(TOOL) for each in ruled if await self._check(room, each, askers)])

    async def check_cooldowns(self, room: Room, asker: Asker, at: int) -> Denial | None:
        cooldowns = await self._cooldowns(room, asker)
        return _cooldown_denial(await room.store.cooldowns.wait(cooldowns, at)) if cooldowns else None

    async def start_cooldowns(self, room: Room, asker: Asker, at: int) -> Denial | None:
        """Check and start them in one step, so that of two who ask at once only one gets through."""
        cooldowns = await self._cooldowns(room, asker)
        return _cooldown_denial(await room.store.cooldowns.start(cooldowns, at)) if cooldowns else None

    async def cancel_cooldowns(self, room: Room, asker: Asker, started_at: int) -> None:
        """Undo `start_cooldowns` for a request that got no turn after all."""
        if cooldowns := await self._cooldowns(room, asker):
            await room.store.cooldowns.cancel(cooldowns, started_at)

    async def _check(
        self, room: Room, feature: str, askers: Iterable[Asker], *, needs_grant: bool = False
    ) -> Denial | None:
        rules, about = await rules_of(room, feature, needs_grant=needs_grant), feature.partition(":")[0]
        if rules.entries and not rules.allow_channel(self.roles.channel_ids(room)):
            return Denial(Disposition.NOT_ALLOWED, f"{about}_not_here")
        for given in askers if rules.limit_people else ():
            if given.is_admin or (asker := await self.roles.complete(room, given)).is_admin:
                continue
            if asker.role_ids is None and rules.name_roles:
                return Denial(Disposition.NOT_ALLOWED, "roles_unknown")
            if not rules.allow_person(asker.member.id, asker.role_ids or ()):
                return Denial(Disposition.NOT_ALLOWED, "not_granted" if needs_grant else f"{about}_not_for_you")
        return None

    async def _cooldowns(self, room: Room, asker: Asker) -> list[Cooldown]:
        subjects = {"member": asker.member.id, "conversation": room.id, "group": ""}
        cooldowns = [
            Cooldown(scope, subjects[scope], seconds * SECOND)
            for scope, setting in COOLDOWNS.items()
            if (seconds := room.settings[setting])
        ]
        return cooldowns if cooldowns and not await self._is_exempt(room, asker) else []

    async def _is_exempt(self, room: Room, asker: Asker) -> bool:
        exempt, asker = await rules_of(room, EXEMPTIONS), await self.roles.complete(room, asker)
        return (
            asker.is_admin
            or exempt.lists(AccessSubjectKind.MEMBER, asker.member.id)
            or exempt.lists(AccessSubjectKind.ROLE, EVERYONE, *(asker.role_ids or ()))
            or exempt.lists(AccessSubjectKind.CHANNEL, *self.roles.channel_ids(room))
        )


def _cooldown_denial(wait: RemainingCooldown | None) -> Denial | None:
    return Denial(Disposition.COOLDOWN, f"{wait.scope}_cooldown", math.ceil(wait.left / SECOND)) if wait else None
