"""Converts a chat file's scene breaks into rows for scenes, and for recaps that name their source messages."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from bot.transfer.reader import ImportRow
from bot.transfer.sillytavern_chat.auto_recap import SceneBreak
from bot.transfer.sillytavern_chat.outline import ChatFileOutline
from repositories.memory.story import StoryRecapLevel, digest
from repositories.records import SELF_ID
from repositories.transfer.archive.table import ArchiveLine


class _SceneMessage(NamedTuple):
    author_id: str
    swipe: int
    hidden_by: str | None


_scene_message = functools.lru_cache(_SceneMessage)  # a scene may have a million messages, and they are much alike


@dataclass
class SceneRowBuilder:
    """Builds the rows of scenes and their recaps. Call `see` for each message, and `end` for a break after it."""

    conversation_id: str
    chat: ChatFileOutline
    _start: int = 0  # the index of the first message after the last break that counts
    _after: ArchiveLine = field(default_factory=lambda: {"after_at": 0, "after": None})
    _since: list[_SceneMessage] = field(default_factory=list)  # the messages from there on

    def see(self, message: ArchiveLine) -> None:
        self._since.append(_scene_message(message["author_id"], message["swipe"], message["hidden_by"]))

    def end(self, scene_break: SceneBreak, player_id: str | None, where: str) -> Iterator[ImportRow]:
        """Yield the rows of the scene that ends here.

        Its name counts as the player's words, and is erased with them.
        """
        end, here = self._start + len(self._since), {"conversation_id": self.conversation_id}
        last, at = self.chat.ids[end - 1], self.chat.times[end - 1]
        scene_id = digest(last)
        edges = {"opened_at": self.chat.times[self._start], "ended_at": at, "end": last}
        named_by = player_id if scene_break.fields["name"] else None
        yield ImportRow("scenes", here | edges | scene_break.fields | {"id": scene_id, "named_by": named_by}, where)
        span = here | self._after | {"through_at": at, "through": last}
        written = [(index, recap) for index, recap in enumerate(scene_break.recaps) if recap.text.strip()]
        for index, recap in written:
            uid = digest(scene_id, index, recap.text)
            yield ImportRow(
                "provenance", here | {"uid": uid, "author_id": SELF_ID, "created_at": recap.created_at}, where
            )
            for each in self._sources():
                yield ImportRow("provenance_sources", here | each | {"provenance": uid}, where, is_trusted=True)
            version = {
                "version": index + 1,
                "preference": int(index == scene_break.current),
                "metadata": recap.metadata,
            }
            identity = {
                "provenance": uid,
                "basis": uid,
                "hash": uid,
                "kind": StoryRecapLevel.SCENE.value,
                "scene_id": scene_id,
            }
            yield ImportRow("recaps", span | version | identity | {"text": recap.text}, where)
        if not scene_break.fields["is_hidden"]:
            if written and self._after["after_at"] < at:  # so that it is remade if one of its messages changes
                yield ImportRow("recap_spans", span | {"with_imported": 1}, where)
            self._after, self._start, self._since = {"after_at": at, "after": last}, end, []

    def _sources(self) -> Iterator[ArchiveLine]:
        """Yield the recap's sources.

        A hidden message would hide the recap too, so of those only the authors are named.
        """
        for index, each in enumerate(self._since, self._start):
            if not each.hidden_by:
                yield {"author_id": each.author_id, "message": self.chat.ids[index], "swipe": each.swipe}
        for author_id in sorted({each.author_id for each in self._since if each.hidden_by}):
            yield {"author_id": author_id}
