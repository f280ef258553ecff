"""Holds a conversation's scenes and recaps as one value, which tells the valid recaps and the missing ones.

Messages are recapped a passage at a time. A scene's recap is made of its passages, and the running recap of its
previous version and the pieces that have come since. Each of the latter two bears a hash of what it was made of, and
holds while the story gives that hash. So a swipe takes recaps away, and brings them back, with nothing to write.
"""

import hashlib
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from repositories.audience.predicate import NO_HORIZON
from repositories.records import Message, TimelinePosition

BEGINNING, NO_END = TimelinePosition(0, 0), TimelinePosition(NO_HORIZON, 0)
IN_STRETCH = "(m.sent_at, m.seq) > (:after_at, :after_seq) AND (m.sent_at, m.seq) <= (:through_at, :through_seq)"


class TimelineStretch(NamedTuple):
    """A range of a timeline: after one position, up to and including another."""

    after: TimelinePosition
    through: TimelinePosition

    @classmethod
    def of(cls, after_at: int, after_seq: int, through_at: int, through_seq: int) -> "TimelineStretch":
        return cls(TimelinePosition(after_at, after_seq), TimelinePosition(through_at, through_seq))

    def overlaps(self, other: "TimelineStretch") -> bool:
        return self.after < other.through and other.after < self.through

    @property
    def params(self) -> dict[str, int]:
        names = ("after_at", "after_seq", "through_at", "through_seq")
        return dict(zip(names, (*self.after, *self.through), strict=True))


class RecapSpan(NamedTuple):
    """A range of a timeline that is to be recapped, and whether its imported messages are included."""

    stretch: TimelineStretch
    with_imported: bool


@dataclass(frozen=True, slots=True)
class Scene:
    """A stretch of a timeline between two breaks, with its name and flags."""

    id: str
    number: int
    stretch: TimelineStretch
    name: str = ""
    is_hidden: bool = False
    is_collapsed: bool = False
    is_included: bool = True

    @property
    def is_open(self) -> bool:
        return self.stretch.through == NO_END


class StoryRecapLevel(StrEnum):
    """What a recap covers: a passage of messages, a scene, or the story so far."""

    PASSAGE = "passage"
    SCENE = "scene"
    RUNNING = "running"


class RecapContent(NamedTuple):
    """A recap's text, with the model and the prompt that wrote it. One that only joins other recaps has no model."""

    text: str
    model: str = ""
    prompt: str = ""


@dataclass(frozen=True, slots=True)
class StoryRecap:
    """One stored version of the recap of a passage, a scene or the story so far."""

    seq: int
    kind: StoryRecapLevel
    scene_id: str
    version: int
    preference: int
    stretch: TimelineStretch
    hash: str
    content: RecapContent
    editor: str | None  # the name of the person who wrote it
    created_at: int
    has_basis: bool  # it was made straight from messages, and they are as they were

    @property
    def text(self) -> str:
        return self.content.text


def digest(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode()).hexdigest()[:16]


def hash_of_messages(messages: Iterable[Message]) -> str:
    return digest(*(f"{each.platform_id} {each.revision} {each.swipe}" for each in messages))


def hash_of_passages(passages: Iterable[StoryRecap]) -> str:
    return digest(*(passage.hash for passage in passages))


@dataclass(frozen=True)
class ConversationStory:
    """A conversation's scenes and recaps, from which it works out the recaps that are valid or missing."""

    scenes: Sequence[Scene]  # in order, hidden ones too; the last is open
    spans: Sequence[RecapSpan]
    recaps: Sequence[StoryRecap]  # oldest first

    @property
    def reach(self) -> TimelinePosition:
        """The position up to which the conversation is to be recapped."""
        return max((span.stretch.through for span in self.spans), default=BEGINNING)

    @property
    def included(self) -> list[Scene]:
        return [scene for scene in self.scenes if scene.is_included and not scene.is_hidden]

    def passages(self, scene: Scene) -> list[StoryRecap]:
        """Return a scene's passage recaps, in order and without overlap. Of two for one stretch, the newer."""
        chosen, reached = [], scene.stretch.after
        for passage in self._passages:
            if passage.stretch.after >= reached and passage.stretch.through <= scene.stretch.through:
                chosen.append(passage)
                reached = passage.stretch.through
        return chosen

    def gaps(self, scene: Scene, span: RecapSpan) -> Iterator[TimelineStretch]:
        """The parts of a span that lie in this scene, and in none of its passages."""
        edges = [scene.stretch.after, *(edge for each in self.passages(scene) for edge in each.stretch)]
        for after, through in zip(edges[::2], [*edges[1::2], scene.stretch.through], strict=True):
            gap = TimelineStretch(max(after, span.stretch.after), min(through, span.stretch.through))
            if gap.after < gap.through:
                yield gap

    def versions(self, scene: Scene) -> list[StoryRecap]:
        """Return a scene's valid recaps, and those that people wrote even if the scene has changed since."""
        return [each for each in self._by_scene.get(scene.id, ()) if each.editor is not None or self.holds(each, scene)]

    def holds(self, version: StoryRecap, scene: Scene) -> bool:
        if version.stretch != scene.stretch:
            return False
        return version.has_basis or (version.editor is None and version.hash == hash_of_passages(self.passages(scene)))

    def current(self, scene: Scene) -> StoryRecap | None:
        holding = (each for each in self._by_scene.get(scene.id, ()) if self.holds(each, scene))
        return max(holding, key=_rank, default=None)

    def current_recaps(self, scene: Scene) -> list[StoryRecap]:
        """Return a scene's recap or, until it has one, its passages."""
        current = self.current(scene)
        return [current] if current else self.passages(scene)

    def outdated_edit(self, scene: Scene) -> StoryRecap | None:
        """Return the recap that a person wrote, if it would be current had the scene not changed."""
        preferred = max(self.versions(scene), key=_rank, default=None)
        return preferred if preferred and not self.holds(preferred, scene) else None

    @cached_property
    def pieces(self) -> list[StoryRecap]:
        """What the running recap merges."""
        return [piece for scene in self.included for piece in self.current_recaps(scene)]

    @cached_property
    def hashes(self) -> list[str]:
        """Item n is the hash of the first n pieces."""
        return list(
            itertools.accumulate(self.pieces, lambda sum_, each: digest(sum_, each.hash, each.text), initial="")
        )

    @cached_property
    def running(self) -> dict[int, StoryRecap]:
        """The versions of the running recap that hold, by how many pieces each has merged, in that order."""
        by_hash = {each.hash: each for each in self.recaps if each.kind is StoryRecapLevel.RUNNING}
        return {count: by_hash[hash_] for count, hash_ in enumerate(self.hashes) if hash_ in by_hash}

    def before(self, position: TimelinePosition) -> list[StoryRecap]:
        """Return the recaps that tell the story up to a position.

        A later version is not used until it is needed, so that the prompt changes only when the window does. Pieces
        that are not merged yet follow as they are.
        """
        needed = sum(piece.stretch.after < position for piece in self.pieces)
        if not needed:
            return []
        if enough := next((version for count, version in self.running.items() if count >= needed), None):
            return [enough]
        merged = max(self.running, default=0)
        return [*([self.running[merged]] if merged else []), *self.pieces[merged:needed]]

    @cached_property
    def _passages(self) -> list[StoryRecap]:
        holding = (each for each in self.recaps if each.kind is StoryRecapLevel.PASSAGE and each.has_basis)
        return sorted(holding, key=lambda each: (each.stretch.after, -each.seq))

    @cached_property
    def _by_scene(self) -> dict[str, list[StoryRecap]]:
        found: dict[str, list[StoryRecap]] = {}
        for each in self.recaps:
            if each.kind is StoryRecapLevel.SCENE:
                found.setdefault(each.scene_id, []).append(each)
        return found


def _rank(version: StoryRecap) -> tuple[int, int]:
    return version.preference, version.seq
