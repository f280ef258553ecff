"""`/why` explains why the bot did or did not answer a message, or why it refused a command."""

from bot.chat.credits import name_as_text
from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import command
from bot.core.prompt import clip
from bot.core.transcript import one_line
from bot.services.command_spec import Featured
from bot.services.explanations import explain_message
from bot.services.usage_text import describe_figures
from locales import Refusal
from repositories.records import SYSTEM_ID, Disposition, Message, Role
from repositories.turns.turns import TurnReport

LOOKBACK = 200
QUOTE_TOKENS = 30


@command("why", featured=Featured(8))
async def explain(call: Call, message: str = "") -> Reply:
    texts = call.texts
    if not call.mapped_room:
        code = Disposition.GROUP_SELECTION_REQUIRED
        return Reply(texts("commands.why.verdict", disposition=code, reason=texts("chat.unmapped")))
    if not message and await call.room.store.members.has_opted_out(call.caller.member):
        return Reply(texts("commands.why.verdict", disposition=Disposition.OPTED_OUT, reason=texts("memory.opted_out")))
    named, guard = call.pointed_at(message), call.services.guard
    if not named and (denial := guard.last_refusal(call.actor, since=await _last_spoke(call))):
        return Reply(texts("commands.why.last_command", verdict=denial.explain(texts)))
    subject = await _subject(call, named)
    if subject.author.id != call.caller.member.id:
        await call.require_history()
    subject, reason, report = await explain_message(call.room.store, subject, texts, call.services.bot_name)
    lines = [
        texts("commands.why.quote", author=subject.author.name, text=one_line(clip(subject.text, QUOTE_TOKENS))),
        texts("commands.why.verdict", disposition=f"{subject.disposition}: {subject.rule}", reason=reason),
    ]
    if report:
        if (editor := await call.room.store.turns.editor_of(report.id)) is not None:
            lines.append(texts("commands.why.edited", name=name_as_text(editor)))
        lines += _describe_turn(call, report)
        if call.role >= Role.ADMIN and (figures := await call.room.store.ledger.of_turn(report.id)).calls:
            lines.append(texts("commands.why.cost", figures=describe_figures(figures, texts)))
        if call.role >= Role.ADMIN:
            lines += await call.services.lore.explain_timed_effects(call.actor, subject)
    elif subject.disposition == Disposition.RUN:
        lines.append(texts("commands.why.state.pending"))
    return Reply("\n".join(lines))


async def _last_spoke(call: Call) -> int:
    recent = await call.room.store.timeline.latest(call.room.id, LOOKBACK, even_hidden=True)
    return next((message.sent_at for message in recent if message.author.id == call.caller.member.id), 0)


async def _subject(call: Call, message_id: str | None) -> Message:
    """The message that is named, or else the caller's last. Only this conversation is looked at."""
    timeline = call.room.store.timeline
    if message_id:
        if found := await timeline.find(call.room.id, message_id, even_hidden=True):
            return found
        raise Refusal("commands.why.unknown_message")
    recent = await timeline.latest(call.room.id, LOOKBACK, even_hidden=True)
    if not recent:
        raise Refusal("commands.why.no_message")
    return next((message for message in recent if message.author.id in (call.caller.member.id, SYSTEM_ID)), recent[0])


def _describe_turn(call: Call, report: TurnReport) -> list[str]:
    texts = call.texts
    lines = [texts(f"commands.why.state.{report.state}")]
    if report.failure:
        lines.append(texts(f"chat.failed.{report.failure}"))
    if report.prompt_tokens and call.role >= Role.ADMIN:
        lines.append(texts("commands.why.prompt", tokens=sum(report.prompt_tokens.values())))
        lines += [
            texts("commands.why.prompt_line", source=texts(f"commands.why.source.{source}"), tokens=tokens)
            for source, tokens in report.prompt_tokens.items()
            if tokens
        ]
    return lines


COMMANDS = (explain,)
