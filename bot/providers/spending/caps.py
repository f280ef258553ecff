"""Works out which limits apply to a group: the operator's caps, and the budgets that its admins have set."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from bot.config.budgets import BUDGET, MEMBER_BUDGET, parse_budget
from bot.config.setting import Settings
from repositories.spending.records import Spender, SpendingLimit, Whose
from repositories.storage import GroupStore


@dataclass(frozen=True)
class SpendingCaps:
    """The spending limits that the operator has set for the installation, each group and each member."""

    installation: Sequence[SpendingLimit]
    per_group: Sequence[SpendingLimit]  # for each group, and for each member of one
    personal: Sequence[SpendingLimit]  # for each direct chat, in its own group or in one that it has selected
    exempt: Collection[str]  # the ids of groups to which neither of those two applies
    paid_calls: SpendingLimit
    transcribed: SpendingLimit

    async def limits(self, store: GroupStore, spender: Spender) -> list[SpendingLimit]:
        """Return the caps and the group's own budgets that apply to a spender. All that it reads is cached."""
        settings, is_capped = Settings(await store.settings.all()), store.ledger.group_id not in self.exempt
        limits = [
            *self.installation,
            *(self.per_group if is_capped else ()),
            *(self.personal if is_capped and self.personal and await _is_personal(store) else ()),
            *(replace(each, whose=Whose.DIRECT_CHAT) for each in self.personal if is_capped and spender.direct_home_id),
            *parse_budget(settings[BUDGET], Whose.GROUP),
            *parse_budget(settings[MEMBER_BUDGET], Whose.MEMBER),
            self.paid_calls,
            self.transcribed,
        ]
        return [limit for limit in limits if spender.member_id or limit.whose is not Whose.MEMBER]

    async def individual_limits(self, store: GroupStore) -> list[SpendingLimit]:
        """Return the limits that each member has, and each direct chat that could be linked into the group."""
        anyone = Spender("anyone", "" if await _is_personal(store) else "anywhere")
        limits = await self.limits(store, anyone)
        return [each for whose in (Whose.MEMBER, Whose.DIRECT_CHAT) for each in limits if each.whose is whose]

    def limits_members_of(self, group_id: str) -> bool:
        return group_id not in self.exempt and any(limit.whose is Whose.MEMBER for limit in self.per_group)


async def _is_personal(store: GroupStore) -> bool:
    group = await store.profile.get()
    home = await store.conversations.get(group.home_id) if group and group.home_id else None
    return bool(home and home.is_direct)
