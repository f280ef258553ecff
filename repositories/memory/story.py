"""A conversation's scenes and recaps as one value, which tells which recaps hold and which are missing.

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
from repositories.records import Message, Position

BEGINNING, NO_END = Position(0, 0), Position(NO_HORIZON, 0)
IN_STRETCH = "(m.sent_at, m.seq) > (:after_at, :after_seq) AND (m.sent_at, m.seq) <= (:through_at, :through_seq)"


class Stretch(NamedTuple):
    after: Position
    through: Position

    @classmethod
    def of(cls, after_at: int, after_seq: int, through_at: int, through_seq: int) -> "Stretch":
        return cls(Position(after_at, after_seq), Position(through_at, through_seq))

    def overlaps(self, other: "Stretch") -> bool:
        return self.after < other.through and other.after < self.through

    @property
    def params(self) -> dict[str, int]:
        names = ("after_at", "after_seq", "through_at", "through_seq")
        return dict(zip(names, (*self.after, *self.through), strict=True))


class Span(NamedTuple):
    """A stretch that is worth recapping."""

    stretch: Stretch
    with_imported: bool


@dataclass(frozen=True, slots=True)
class Scene:
    id: str
    number: int
    stretch: Stretch
    name: str = ""
    is_hidden: bool = False
    is_collapsed: bool = False
    is_included: bool = True

    @property
    def is_open(self) -> bool:
        return self.stretch.through == NO_END


class Kind(StrEnum):
    PASSAGE = "passage"
    SCENE = "scene"
    RUNNING = "running"


class Wording(NamedTuple):
    """A recap's text, and how it came about. Texts that were only joined have no model."""

    text: str
    model: str = ""
    prompt: str = ""


@dataclass(frozen=True, slots=True)
class Recap:
    seq: int
    kind: Kind
    scene_id: str
    version: int
    preference: int
    stretch: Stretch
    hash: str
    wording: Wording
    editor: str | None  # the name of the person who wrote it
    created_at: int
    has_basis: bool  # it was made straight from messages, and they are as they were

    @property
    def text(self) -> str:
        return self.wording.text


def digest(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode()).hexdigest()[:16]


def hash_of_messages(messages: Iterable[Message]) -> str:
    return digest(*(f"{each.platform_id} {each.revision} {each.swipe}" for each in messages))


def hash_of_passages(passages: Iterable[Recap]) -> str:
    return digest(*(passage.hash for passage in passages))


@dataclass(frozen=True)
class Story:
    scenes: Sequence[Scene]  # in order, hidden ones too; the last is open
    spans: Sequence[Span]
    recaps: Sequence[Recap]  # oldest first

    @property
    def reach(self) -> Position:
        """How far it is to be recapped."""
        return max((span.stretch.through for span in self.spans), default=BEGINNING)

    @property
    def included(self) -> list[Scene]:
        return [scene for scene in self.scenes if scene.is_included and not scene.is_hidden]

    def passages(self, scene: Scene) -> list[Recap]:
        """In order and without overlap. Of two for one stretch, the newer."""
        chosen, reached = [], scene.stretch.after
        for passage in self._passages:
            if passage.stretch.after >= reached and passage.stretch.through <= scene.stretch.through:
                chosen.append(passage)
                reached = passage.stretch.through
        return chosen

    def gaps(self, scene: Scene, span: Span) -> Iterator[Stretch]:
        """The parts of a span that lie in this scene, and in none of its passages."""
        edges = [scene.stretch.after, *(edge for each in self.passages(scene) for edge in each.stretch)]
        for after, through in zip(edges[::2], [*edges[1::2], scene.stretch.through], strict=True):
            gap = Stretch(max(after, span.stretch.after), min(through, span.stretch.through))
            if gap.after < gap.through:
                yield gap

    def versions(self, scene: Scene) -> list[Recap]:
        """Those that hold, and what people wrote even if the scene has changed since."""
        return [each for each in self._by_scene.get(scene.id, ()) if each.editor is not None or self.holds(each, scene)]

    def holds(self, version: Recap, scene: Scene) -> bool:
        if version.stretch != scene.stretch:
            return False
        return version.has_basis or (version.editor is None and version.hash == hash_of_passages(self.passages(scene)))

    def current(self, scene: Scene) -> Recap | None:
        holding = (each for each in self._by_scene.get(scene.id, ()) if self.holds(each, scene))
        return max(holding, key=_rank, default=None)

    def told(self, scene: Scene) -> list[Recap]:
        """Its recap, or until it has one, its passages."""
        current = self.current(scene)
        return [current] if current else self.passages(scene)

    def set_aside(self, scene: Scene) -> Recap | None:
        """What a person wrote, and would be current had the scene not changed."""
        preferred = max(self.versions(scene), key=_rank, default=None)
        return preferred if preferred and not self.holds(preferred, scene) else None

    @cached_property
    def pieces(self) -> list[Recap]:
        """What the running recap merges."""
        return [piece for scene in self.included for piece in self.told(scene)]

    @cached_property
    def hashes(self) -> list[str]:
        """Item n is the hash of the first n pieces."""
        return list(
            itertools.accumulate(self.pieces, lambda sum_, each: digest(sum_, each.hash, each.text), initial="")
        )

    @cached_property
    def running(self) -> dict[int, Recap]:
        """The versions of the running recap that hold, by how many pieces each has merged, in that order."""
        by_hash = {each.hash: each for each in self.recaps if each.kind is Kind.RUNNING}
        return {count: by_hash[hash_] for count, hash_ in enumerate(self.hashes) if hash_ in by_hash}

    def before(self, position: Position) -> list[Recap]:
        """The recaps that tell the story up to here. A later version is not used until it is needed, so that the
        prompt changes only when the window does. Pieces that are not merged yet follow as they are.
        """
        needed = sum(piece.stretch.after < position for piece in self.pieces)
        if not needed:
            return []
        if enough := next((version for count, version in self.running.items() if count >= needed), None):
            return [enough]
        merged = max(self.running, default=0)
        return [*([self.running[merged]] if merged else []), *self.pieces[merged:needed]]

    @cached_property
    def _passages(self) -> list[Recap]:
        holding = (each for each in self.recaps if each.kind is Kind.PASSAGE and each.has_basis)
        return sorted(holding, key=lambda each: (each.stretch.after, -each.seq))

    @cached_property
    def _by_scene(self) -> dict[str, list[Recap]]:
        found: dict[str, list[Recap]] = {}
        for each in self.recaps:
            if each.kind is Kind.SCENE:
                found.setdefault(each.scene_id, []).append(each)
        return found


def _rank(version: Recap) -> tuple[int, int]:
    return version.preference, version.seq
