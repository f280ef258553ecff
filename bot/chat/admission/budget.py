"""The budget check of admission, and the notice that a member gets at a limit."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from bot.chat.model_selection import ModelPurpose, ModelSelector
from bot.chat.rooms import Room
from bot.chat.spending import TYPICAL_USAGE, spending_account_for
from bot.providers.errors import ModelErrorKind, OverBudget
from bot.providers.spending.enforcement import SpendingMeter, longest_reached_limit
from bot.providers.spending.prices import for_tokens
from repositories.records import DEFAULT_PERSONA, AdmissionVerdict, Disposition, Member
from repositories.spending.records import Payer, UsageFigures, digest
from repositories.turns.turn_records import FOLLOW_UPS, TurnRecord

ANY_REQUEST = UsageFigures(cost=1, tokens=1)


@dataclass(frozen=True)
class BudgetCheck:
    """Denies a turn to a member who is over a spending limit, if they were told so today in this conversation.

    Until then the turn is admitted, so that it can tell them. `bot.providers.spending.enforcement` stops its requests.
    """

    meter: SpendingMeter
    models: ModelSelector

    async def __call__(self, room: Room, member: Member, persona_ids: Sequence[str]) -> AdmissionVerdict | None:
        """Return a refusal if no model may answer, and the member has been told so."""
        notices = await room.store.ledger.notices(room.id, self.meter.today)  # seldom any, and cheaper than the sums
        over = await self._exceeded_limit(room, member, persona_ids) if notices else None
        if over and _notice_key(over, member) in notices:
            return AdmissionVerdict(Disposition.OVER_BUDGET, over.reason)
        return None

    async def payer(self, room: Room, askers: Sequence[Member], persona_id: str) -> Member | None:
        """Return the last asker with budget left, so that one member's limit does not stop the others' answer."""
        for member in reversed(askers) if len(set(askers)) > 1 else ():
            if not await self._exceeded_limit(room, member, [persona_id], member_may_pay=False):
                return member
        return askers[-1] if askers else None

    async def _exceeded_limit(
        self, room: Room, member: Member, persona_ids: Sequence[str], *, member_may_pay: bool = True
    ) -> OverBudget | None:
        account, over = spending_account_for(room, self.meter, member), None
        if not await account.limits_on(Payer.OPERATOR, ANY_REQUEST):
            return None
        chain = partial(self.models.chain, room, ModelPurpose.REPLY, member, member_may_pay=member_may_pay)
        links = (link for speaker in persona_ids or [DEFAULT_PERSONA] for link in chain(persona_id=speaker).links)
        for link in (each for first in links for each in first.near_limit or [first]):
            limits = await account.limits_on(link.payer, for_tokens(TYPICAL_USAGE, link.model.info))
            if not (limit := longest_reached_limit(await account.limit_statuses(limits))):
                return None
            over = OverBudget(limit, self.meter.today)
        return over


async def failure_at_limit(room: Room, record: TurnRecord, over: OverBudget, *, has_text: bool) -> str:
    """Return the reason to post, or the bare fault, which only `/why` shows, if all who asked have been told.

    One notice serves all who asked together. A retry, or a reply that breaks off, always gets the reason.
    """
    if record.is_unasked:
        return over.reason
    # A follow-up may not have been meant for the bot, so it gets no notice.
    keys = {_notice_key(over, each.author) for each in record.openings if each.rule not in FOLLOW_UPS}
    is_news = [await room.store.ledger.claim_notice(room.id, each, record.id, over.day + 1) for each in keys]
    return over.reason if any(is_news) or has_text or record.redo else ModelErrorKind.OVER_BUDGET


def _notice_key(over: OverBudget, member: Member) -> str:
    """Return what makes a notice unique. A limit that is raised and reached again gets a new notice."""
    limit = over.limit
    return f"{digest(member.id)} {over.day} {limit.whose} {limit.period} {limit.amount} {limit.unit}"
