"""Removes, changes and tries out a group's lore, for `/lore` and the dashboard."""

from dataclasses import dataclass

from bot.chat.context.lore import ActiveLoreSource
from bot.chat.personas.players import player_macros
from bot.chat.rooms import Room
from bot.config.chat import CONTEXT_TOKENS
from bot.config.lore import LORE_RECURSION, LORE_SCAN_DEPTH, LORE_TOKENS
from bot.core.clock import to_datetime
from bot.core.macros.expander import MacroExpander
from bot.core.prompt import clip, estimate_tokens
from bot.core.transcript import one_line
from bot.memory.lore.activation import LoreScanContext, activate
from bot.memory.lore.editor import LoreEditor, read_entry
from bot.memory.lore.index import LoreIndex
from bot.memory.lore.index_cache import LoreIndexCache
from bot.memory.lore.timed_effects import TimedEffects, timed_effects_at
from bot.memory.personas.cards import character_of, macro_values
from bot.services.actor import Actor
from locales import Refusal, Texts
from repositories.groups.settings import WHOLE_GROUP
from repositories.memory.lore import Lorebook
from repositories.memory.story import NO_END
from repositories.personas.personas import Persona
from repositories.records import SELF_ID, Message

TITLE_TOKENS = 20
MOST_SHOWN = 15
LOOKBACK = 200
EVERYONE = "everyone"  # in place of a persona's name: all personas know the book


@dataclass(frozen=True)
class LoreService:
    """Works on a group's lorebooks for an admin. A method that takes an actor returns the text to show them."""

    indexes: LoreIndexCache
    bot_name: str

    async def index(self, room: Room) -> LoreIndex:
        return await self.indexes.of(room.group.id, room.store.lore) or LoreIndex((), ())

    async def remove_entry(self, actor: Actor, entry_id: str) -> str:
        entry = read_entry(await LoreEditor(actor.room.store.lore).remove(entry_id))
        return actor.texts("commands.lore.remove.done", title=short_title(entry.title))

    async def remove_book(self, actor: Actor, book: Lorebook) -> str:
        await actor.room.store.lore.remove_book(book.id)
        return actor.texts("commands.lore.book.removed", name=short_title(book.name))

    async def change_book(
        self, actor: Actor, book: Lorebook, *, enabled: bool | None, persona: str, conversation_id: str | None = None
    ) -> str:
        """Switch a book on or off, or say which persona or conversation has it. What is not given stays."""
        if persona:
            persona_id = None if persona.casefold() == EVERYONE else (await _persona(actor, persona)).id
            book = book._replace(persona_id=persona_id)
        if conversation_id is not None:
            book = book._replace(conversation_id=conversation_id)
        await actor.room.store.lore.change_book(book if enabled is None else book._replace(is_enabled=enabled))
        return actor.texts("commands.lore.book.done", name=short_title(book.name))

    async def test_activation(self, actor: Actor, text: str, persona: str) -> str:
        """List the entries that would enter the prompt if the actor said this text to that persona."""
        room, texts, index = actor.room, actor.texts, await self.index(actor.room)
        user, literals = player_macros(room, actor.member)
        effects = await timed_effects_at(index, room.store.lore_activations, room.id, NO_END)
        speaker = await _persona(actor, persona) if persona else Persona(self.bot_name)
        character = character_of(speaker, card := await room.store.personas.card(speaker.id))
        budget = min(room.settings[LORE_TOKENS], int(room.settings[CONTEXT_TOKENS] * ActiveLoreSource.share))
        scan = LoreScanContext(
            [f"{user}: {text}"],
            MacroExpander(
                speaker.name,
                user,
                to_datetime(actor.at, room.zone),
                macro_values(speaker, card),
                literals,
                seed=str(actor.at),
            ),
            speaker.id,
            budget,
            room.settings[LORE_SCAN_DEPTH],
            room.settings[LORE_RECURSION],
            {each.casefold() for each in (speaker.name, *character.tags)},
            conversation_ids=(room.id, room.conversation.follows_id),
            timed_effects=effects,
            seed=str(actor.at),
        )
        result = activate(index, scan)
        spent = sum(estimate_tokens(each.text) for each in result.entries)
        lines = [texts("commands.lore.test.summary", count=len(result.entries), tokens=spent, budget=budget)]
        called = [each for each in result.entries if each.indexed not in effects]
        for each in called[:MOST_SHOWN]:
            cause = "recursive" if each.is_recursive and each.key else "key" if each.key else "constant"
            named = {
                "id": each.indexed.id,
                "title": short_title(each.indexed.entry.title),
                "key": short_title(each.key),
            }
            lines.append(texts(f"commands.lore.test.{cause}", **named))
        lines += ["…"] * (len(called) > MOST_SHOWN)
        lines += _describe_effects({each: effect for each, effect in effects.items() if scan.uses(each.book)}, texts)
        if result.over_budget:
            lines.append(texts("commands.lore.test.over_budget", count=len(result.over_budget)))
        if result.too_slow:
            lines.append(texts("commands.lore.test.too_slow", keys=short_title(", ".join(sorted(result.too_slow)))))
        return "\n".join(lines)

    async def explain_timed_effects(self, actor: Actor, message: Message) -> list[str]:
        """List the entries that were sticky, on cooldown or delayed at a message, or at the one that it answers."""
        room, store = actor.room, actor.room.store
        if message.author.id == SELF_ID:
            recent = await store.timeline.latest(room.id, LOOKBACK)
            message = next((each for each in recent if each.position < message.position), message)
        effects = await timed_effects_at(await self.index(room), store.lore_activations, room.id, message.position)
        places = (WHOLE_GROUP, room.id, room.conversation.follows_id)
        here = {each: effect for each, effect in effects.items() if each.book.conversation_id in places}
        return [actor.texts("lore.effect.heading"), *_describe_effects(here, actor.texts)] if here else []


def _describe_effects(effects: TimedEffects, texts: Texts) -> list[str]:
    soonest_first = sorted(effects.items(), key=lambda each: each[1].messages_left)
    lines = [
        texts(f"lore.effect.{effect.kind}", id=each.id, title=short_title(each.entry.title), count=effect.messages_left)
        for each, effect in soonest_first[:MOST_SHOWN]
    ]
    return lines + ["…"] * (len(effects) > MOST_SHOWN)


def short_title(text: str) -> str:
    return clip(one_line(text).replace("`", "'"), TITLE_TOKENS)


async def _persona(actor: Actor, name: str) -> Persona:
    if not (persona := await actor.room.store.personas.named(name)):
        raise Refusal("personas.unknown", name=name)
    return persona
