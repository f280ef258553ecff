"""Puts the askers' pending reminders into the prompt."""

from collections.abc import Sequence
from zoneinfo import ZoneInfo

from bot.chat.context.source import Material
from bot.core.clock import to_datetime
from bot.core.prompt import PromptMessage, clip, estimate_tokens, fitting
from bot.core.transcript import one_line, plain_name
from locales import Texts
from repositories.work.schedule_records import Schedule

TEXT_TOKENS = 20
MOST_SHOWN = 10


class PendingRemindersSource:
    """Lists the reminders that are from or for those who ask, so that the model can tell, move and cancel them."""

    name = "reminders"
    share = 0.08

    async def render(self, material: Material, tokens: int) -> Sequence[PromptMessage]:
        room, askers = material.turn.room, [each.author for each in material.turn.record.questions]
        pending = await room.store.schedules.pending_reminders(room.audience)
        if not (theirs := [each for each in pending if any(map(each.concerns, askers))]):
            return []
        heading, more = room.texts("reminders.prompt.heading"), room.texts("reminders.prompt.more")
        lines = fitting(
            (_line(each, room.texts) for each in theirs[:MOST_SHOWN]), tokens - estimate_tokens(heading + more)
        )
        rest = [more] if len(lines) < len(theirs) else []
        return [PromptMessage("user", "\n".join([heading, *lines, *rest]))] if lines else []


def recipient_name(reminder: Schedule, texts: Texts) -> str:
    """Whom the reminder is for, and who set it if that is someone else."""
    owner, (member, is_everyone) = plain_name(reminder.owner.name), reminder.recipient
    if is_everyone:
        return texts("reminders.who.everyone_from", owner=owner)
    return texts("reminders.who.member_from", name=plain_name(member.name), owner=owner) if member else owner


def _line(reminder: Schedule, texts: Texts) -> str:
    timing = reminder.timing
    when = texts("reminders.moment", moment=to_datetime(timing.due_at, ZoneInfo(timing.zone)), zone=timing.zone)
    if timing.repeats:
        when = texts("reminders.timing.repeating", phrase=one_line(timing.phrase), when=when)
    text = one_line(clip(reminder.text, TEXT_TOKENS))
    return texts("reminders.prompt.line", id=reminder.id, when=when, name=recipient_name(reminder, texts), text=text)
