"""Decides which messages get a recap, and has the model write one."""

from bot.config.chat import CONTEXT_TOKENS, REPLY_TOKENS
from bot.config.message_recaps import LONG_POST_LENGTH, MESSAGE_RECAPS, RECAP_AUTHORS, RECAP_PREFILL, SHOW_RECAP_PREFILL
from bot.config.setting import Settings
from bot.core.model_output.reasoning import without_reasoning
from bot.core.prompt import clip
from bot.core.transcript import indent, one_line, plain_name
from bot.memory.summaries import NoUsableSummary, ask_model
from bot.providers.model import FinishReason, LanguageModel
from locales import Texts
from repositories.memory.message_recaps import RECAPPED_KINDS, MessageRecap
from repositories.personas.player_characters import Cast
from repositories.records import IMPORTED, AuthorKind, Member, Message

KINDS = {"everyone": RECAPPED_KINDS, "people": (AuthorKind.PERSON,), "bot": (AuthorKind.SELF,)}
LONGEST_RECAP_TOKENS, LONGEST_REASONING_TOKENS = 200, 1000
MATERIAL_SHARE, ANSWER_SHARE = 0.6, 0.25  # of what the model can take
DEADLINE_SECONDS = 240


def wants_recap(settings: Settings, author: Member, text: str) -> bool:
    return (
        settings[MESSAGE_RECAPS]
        and author.kind in KINDS[settings[RECAP_AUTHORS]]
        and len(text) >= settings[LONG_POST_LENGTH]
    )


def passes_filters(settings: Settings, message: Message, recap: MessageRecap) -> bool:
    """Whether a stored recap is to be used. One that a person wrote or imported counts for a short message too."""
    if recap.is_edited or message.rule == IMPORTED:
        return settings[MESSAGE_RECAPS] and message.author.kind in KINDS[settings[RECAP_AUTHORS]]
    return wants_recap(settings, message.author, message.text)


def recap_text(settings: Settings, recap: MessageRecap) -> str:
    return f"{recap.prefill}{recap.text}" if settings[SHOW_RECAP_PREFILL] else recap.text


def summary_budget(settings: Settings, model: LanguageModel) -> tuple[int, int]:
    """The tokens for what is to be summed up, and for the answer with any reasoning."""
    capacity = model.context_tokens or settings[CONTEXT_TOKENS] + settings[REPLY_TOKENS]
    material = min(settings[CONTEXT_TOKENS], int(capacity * MATERIAL_SHARE))
    return material, max(min(settings[REPLY_TOKENS], int(capacity * ANSWER_SHARE)), LONGEST_RECAP_TOKENS)


async def write_recap(
    model: LanguageModel, message: Message, settings: Settings, texts: Texts, cast: Cast
) -> MessageRecap:
    """Recap one message, with no other source. Raises `ModelError` or `NoUsableSummary`."""
    await model.refresh()
    material, answer = summary_budget(settings, model)
    # Few providers let a request begin the model's answer, so the model is asked to begin it so itself.
    opening = one_line(settings[RECAP_PREFILL])
    task = [texts("recaps.task"), *([texts("recaps.begin_with", words=opening)] if opening else [])]
    speaker = cast.speaking(message) or message.author
    post = f"{plain_name(speaker.name)}: {indent(clip(message.text, material))}"
    completion = await ask_model(model, " ".join(task), [post], tokens=answer, seconds=DEADLINE_SECONDS)
    said = without_reasoning(completion.text).strip()
    whole = one_line(said)
    text = whole.removeprefix(opening).lstrip()
    if not text or completion.finish is not FinishReason.COMPLETE:
        raise NoUsableSummary
    reasoning = completion.reasoning or completion.text.rpartition(said)[0]
    return MessageRecap(
        clip(text, LONGEST_RECAP_TOKENS), whole.removesuffix(text), clip(reasoning.strip(), LONGEST_REASONING_TOKENS)
    )
