"""Finds where the open scene has ended: at a long silence, or where the model says so."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.config.scenes import SCENE_BREAKS, SCENE_SILENCE_HOURS, SHORTEST_SCENE
from bot.config.setting import Settings
from bot.core.clock import HOUR
from bot.memory.story.writer import StoryRecapWriter
from repositories.audience.predicate import Audience
from repositories.memory.story import NO_END, TimelineStretch
from repositories.records import PAST_RULES, Message, TimelinePosition
from repositories.storage import GroupStore

LOOKBACK = 1000  # messages
FULL_BATCH = 20  # fewer unchecked messages are not worth a request
LEAD_IN = 4  # checked messages that the model reads again, to see what the new ones follow


def is_long_silence(settings: Settings, before: Message, after: Message) -> bool:
    return after.sent_at - before.sent_at >= settings[SCENE_SILENCE_HOURS] * HOUR


@dataclass(frozen=True)
class SceneBreakFinder:
    """Looks for breaks in one conversation's open scene, by the method that its settings name, and saves them."""

    store: GroupStore
    conversation_id: str
    writer: StoryRecapWriter

    async def run(self) -> None:
        method = self.writer.settings[SCENE_BREAKS]
        if method != "manual":
            await self._break_at_silences()
        if method == "model" and not self.writer.model.is_tiny:
            while await self._ask_the_model():
                pass

    async def _break_at_silences(self) -> None:
        settings, (messages, overruled) = self.writer.settings, await self._open_scene()
        start = 0
        for index, message in enumerate(messages[1:], 1):
            last = messages[index - 1]
            is_due = index - start >= settings[SHORTEST_SCENE] and is_long_silence(settings, last, message)
            if is_due and last.position not in overruled:
                await self.store.scenes.end(self.conversation_id, last.position)
                start = index

    async def _ask_the_model(self) -> bool:
        """Have the model check the next batch for a break. False if there is no batch."""
        messages, overruled = await self._open_scene()
        if not messages:
            return False
        since = TimelineStretch(TimelinePosition(messages[0].sent_at, 0), NO_END)
        checked = await self.store.scenes.checked(self.conversation_id, since)
        shortest = self.writer.settings[SHORTEST_SCENE]
        unchecked = [index for index in range(shortest, len(messages)) if messages[index].seq not in checked]
        if len(unchecked) < FULL_BATCH:
            return False
        first = unchecked[0]
        start = max(first - LEAD_IN, 0)
        if len(read := self.writer.readable(messages[start:])) <= first - start:  # long posts leave no room to lead in
            start, read = first, self.writer.readable(messages[first:])
        found = await self.writer.find_break(read, first - start)
        end = start + (len(read) if found is None else found + 1)
        last = None if found is None else messages[start + found - 1]
        is_new = last is not None and last.position not in overruled
        return await self.store.scenes.record_check(read, messages[:end], last if is_new else None)

    async def _open_scene(self) -> tuple[Sequence[Message], set[TimelinePosition]]:
        """The open scene's latest messages, and the hidden breaks, which must not come back by themselves."""
        scenes = (await self.store.scene_recaps.story(Audience(self.conversation_id))).scenes
        messages = await self.store.scenes.last_messages(self.conversation_id, scenes[-1].stretch, LOOKBACK)
        overruled = {scene.stretch.through for scene in scenes if scene.is_hidden}
        return [message for message in messages if message.rule not in PAST_RULES], overruled
