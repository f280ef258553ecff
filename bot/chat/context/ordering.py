"""Puts what the sources have rendered in the order of the prompt: a preset's, or else that of the sources."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from operator import attrgetter

from bot.chat.context.source import Material
from bot.core.prompt import PromptMessage
from bot.core.prompt_slots import PositionedPromptMessage, PromptSlot
from bot.core.transcript import indent

FIRST_SOURCE = "system"  # the source that says how to read the rest, which no preset can move
SLOTS = {
    "persona": PromptSlot.DESCRIPTION,
    "sample_dialogues": PromptSlot.EXAMPLES,
}  # by source; the rest go with the history
LAST_SOURCE = "closing"
DEPTH_SOURCES = ("history", "question")  # the sources whose messages a depth counts


def arrange(rendered: Mapping[str, Sequence[PromptMessage]], material: Material) -> list[PromptMessage]:
    everything = [message for messages in rendered.values() for message in messages]
    placed = sorted((each for each in everything if isinstance(each, PositionedPromptMessage)), key=attrgetter("rank"))
    if not placed and not material.preset:
        return everything
    plain = {
        name: [each for each in messages if not isinstance(each, PositionedPromptMessage)]
        for name, messages in rendered.items()
    }
    slots = defaultdict[str, list[PromptMessage]](list, {slot: plain.pop(name, []) for name, slot in SLOTS.items()})
    for each in reversed([each for each in placed if each.rank < 0]):
        slots[each.slot].insert(0, each)
    for each in (each for each in placed if each.rank >= 0):
        slots[each.slot].append(each)
    opening, closing = plain.pop(FIRST_SOURCE, []), plain.pop(LAST_SOURCE, [])
    slots[PromptSlot.HISTORY] = _with_insertions(plain, [each for each in placed if each.slot == PromptSlot.HISTORY])
    order = [prompt["id"] for prompt in material.preset.prompts] if material.preset else list(PromptSlot)
    ordered = [message for slot in dict.fromkeys([*order, PromptSlot.HISTORY]) for message in slots[slot]]
    return list(_with_valid_roles([*opening, *ordered, *closing], material))


def _with_insertions(
    plain: Mapping[str, Sequence[PromptMessage]], inserted: Sequence[PositionedPromptMessage]
) -> list[PromptMessage]:
    left = sum(len(plain.get(name, ())) for name in DEPTH_SOURCES)
    waiting, messages = sorted(inserted, key=lambda each: -each.depth), list[PromptMessage]()
    for name, rendered in plain.items():
        for message in rendered:
            if name in DEPTH_SOURCES:
                while waiting and waiting[0].depth >= left:
                    messages.append(waiting.pop(0))
                left -= 1
            messages.append(message)
    return [*messages, *waiting]


def _with_valid_roles(messages: Sequence[PromptMessage], material: Material) -> Iterator[PromptMessage]:
    """Adjust the roles for strict back ends.

    They want system messages only at the start, and a user's message first and last.
    """
    last = max((at for at, each in enumerate(messages) if each.role != "assistant"), default=0)
    has_begun = False
    for at, message in enumerate(messages):
        role = "system" if message.role == "assistant" and (at > last or not has_begun) else message.role
        has_begun |= role != "system"
        if (role == "system" and has_begun) or (role == "user" and isinstance(message, PositionedPromptMessage)):
            yield PromptMessage("user", material.turn.room.texts("lore.note", text=indent(message.text)))
        else:
            yield message if role == message.role else PromptMessage(role, message.text)
