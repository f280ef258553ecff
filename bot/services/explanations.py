"""Explains what the bot did about a message, for `/why` and the dashboard's turn inspector."""

from dataclasses import replace

from bot.chat.plugin_hooks import HookNotes
from bot.providers.errors import ModelErrorKind
from locales import Texts
from repositories.records import Disposition, Message
from repositories.storage import GroupStore
from repositories.turns.turns import TurnReport


async def explain_message(
    store: GroupStore, subject: Message, texts: Texts, bot_name: str
) -> tuple[Message, str, TurnReport | None]:
    """Return the message that was judged, the reason for its disposition, and the report of its turn.

    For the bot's answer to a schedule, the judged message is the note that the schedule left in the timeline.
    """
    subject = await store.schedules.note_behind(subject) or subject
    report = await store.turns.report(subject)
    if (
        report and report.failure and report.failure.startswith(ModelErrorKind.OVER_BUDGET)
    ):  # let in, it then met the limit
        subject = replace(subject, disposition=Disposition.OVER_BUDGET, rule=report.failure)
        report = replace(report, failure=None)
    notes = [note.explain(texts) for note in await HookNotes(store, subject).all()]
    return subject, " ".join([reason_for(subject, texts, bot_name), *notes]), report


def reason_for(message: Message, texts: Texts, bot_name: str) -> str:
    """Say in a sentence why admission decided as it did."""
    topic = "chat.failed" if message.rule.startswith(ModelErrorKind.OVER_BUDGET) else "commands.why.rule"
    return texts(f"{topic}.{message.rule}", name=bot_name)
