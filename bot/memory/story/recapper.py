"""Makes the recaps that a conversation's story lacks. Each is saved as it is made, so a failure loses none."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from bot.core.clock import Clock
from bot.memory.story.writer import StoryRecapWriter
from bot.memory.summaries import NoUsableSummary
from locales import Refusal
from repositories.memory.scene_recaps import NewStoryRecap
from repositories.memory.story import (
    ConversationStory,
    RecapSpan,
    Scene,
    StoryRecapLevel,
    TimelineStretch,
    hash_of_messages,
    hash_of_passages,
)
from repositories.provenance import Provenance
from repositories.records import SELF_ID, AuthorKind, Member, Message
from repositories.storage import GroupStore

LONGEST_PASSAGE = 200  # messages
MOST_DECLINED = 3  # passages that are passed over in one run, so that one which the model refuses holds up no other
MOST_REFUSALS = 3  # of one passage, after which it is left out


@dataclass(frozen=True)
class StoryRecapper:
    """Recaps a conversation's passages, then its scenes, then the story so far. It serves for one run.

    It raises `ModelError` or `NoUsableSummary`, or `Refusal` if the story changed meanwhile.
    """

    store: GroupStore
    conversation_id: str
    writer: StoryRecapWriter
    clock: Clock
    refusal_counts: Counter[str]  # in this run and earlier ones, by the passage's hash
    _declined: list[TimelineStretch] = field(default_factory=list)
    _incomplete: set[Scene] = field(default_factory=set)

    async def catch_up(self) -> bool:
        """Write what is due. Returns False if a passage was left out, because the model keeps refusing it."""
        story = await self._story()
        for scene in story.included:
            if not story.current(scene):
                await self._fill(scene)
                if scene.stretch.through <= story.reach and scene not in self._incomplete:
                    await self._sum_up(scene, is_redo=False)
        await self._merge()
        if self._declined:
            raise NoUsableSummary
        return not self._incomplete

    async def redo(self, scene: Scene) -> None:
        """Read an ended scene again, as far as its messages are still there, and make the result current."""
        for passage in (await self._story()).passages(scene):
            messages = await self.store.scenes.messages(self.conversation_id, passage.stretch, LONGEST_PASSAGE)
            if hash_of_messages(messages) == passage.hash:
                await self._recap_passage(passage.stretch, messages)
        await self._fill(scene)
        if self._declined:
            raise NoUsableSummary
        if not await self._sum_up(scene, is_redo=True):
            raise Refusal("story.nothing_to_recap")

    async def _fill(self, scene: Scene) -> None:
        for span in (await self._story()).spans:
            for gap in (await self._story()).gaps(scene, span):
                await self._fill_gap(scene, RecapSpan(gap, span.with_imported))

    async def _fill_gap(self, scene: Scene, gap: RecapSpan) -> None:
        after, through = gap.stretch
        while waiting := await self.store.scenes.messages(
            self.conversation_id, TimelineStretch(after, through), LONGEST_PASSAGE + 1, with_imported=gap.with_imported
        ):
            messages = self.writer.readable(waiting[:LONGEST_PASSAGE])
            end = through if len(messages) == len(waiting) else messages[-1].position
            if not await self._try_passage(TimelineStretch(after, end), messages):
                self._incomplete.add(scene)
            after = end

    async def _try_passage(self, stretch: TimelineStretch, messages: Sequence[Message]) -> bool:
        if self.refusal_counts[hash_ := hash_of_messages(messages)] >= MOST_REFUSALS:
            return False
        try:
            await self._recap_passage(stretch, messages)
        except NoUsableSummary:
            self.refusal_counts[hash_] += 1
            self._declined.append(stretch)
            if len(self._declined) >= MOST_DECLINED:
                raise
            return False
        return True

    async def _recap_passage(self, stretch: TimelineStretch, messages: Sequence[Message]) -> None:
        wording = await self.writer.recap(messages)
        recap = NewStoryRecap(
            StoryRecapLevel.PASSAGE, stretch, hash_of_messages(messages), wording, self._provenance(messages)
        )
        await self.store.scene_recaps.add(recap)

    async def _sum_up(self, scene: Scene, *, is_redo: bool) -> bool:
        """Recap a scene from its passages. False if it has none, or needs no recap."""
        story = await self._story()
        passages, previous = story.passages(scene), story.current(scene)
        if not passages or (previous and not is_redo):
            return False
        wording, tokens = passages[0].content, self.writer.sizes.scene
        rest = [passage.text for passage in passages[1:]]
        while rest:
            count = self.writer.mergeable([wording.text], rest)
            merged, rest = await self.writer.merge([wording.text, *rest[:count]], tokens), rest[count:]
            wording = merged if merged.model else wording._replace(text=merged.text)
        if previous and previous.seq > max(passage.seq for passage in passages):  # none could be read again
            wording = await self.writer.condense([wording.text], tokens)
        hash_ = hash_of_passages(passages)
        await self.store.scene_recaps.add(
            NewStoryRecap(
                StoryRecapLevel.SCENE, scene.stretch, hash_, wording, self._provenance(), passages, scene.id, is_redo
            )
        )
        return True

    async def _merge(self) -> None:
        story = await self._story()
        while (merged := max(story.running, default=0)) < len(story.pieces):
            so_far, waiting = [story.running[merged]] if merged else [], story.pieces[merged:]
            count = self.writer.mergeable([each.text for each in so_far], [each.text for each in waiting])
            inputs = [*so_far, *waiting[:count]]
            wording = await self.writer.merge([each.text for each in inputs], self.writer.sizes.running)
            stretch = TimelineStretch(inputs[0].stretch.after, inputs[-1].stretch.through)
            await self.store.scene_recaps.add(
                NewStoryRecap(
                    StoryRecapLevel.RUNNING, stretch, story.hashes[merged + count], wording, self._provenance(), inputs
                )
            )
            story = await self._story()

    async def _story(self) -> ConversationStory:
        return await self.store.scene_recaps.story(await self.store.audiences.of(self.conversation_id))

    def _provenance(self, sources: Sequence[Message] = ()) -> Provenance:
        author = Member(SELF_ID, self.writer.bot_name, AuthorKind.SELF)
        return Provenance(self.conversation_id, author, self.clock(), tuple(sources))
