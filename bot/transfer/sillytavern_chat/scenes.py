"""Turns a chat's breaks into scenes, and their recaps into ones that know which messages they tell of."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import itemgetter
from typing import NamedTuple

from bot.transfer.reader import Record
from bot.transfer.sillytavern_chat.auto_recap import Break
from repositories.archive.table import Fields
from repositories.records import SELF_ID
from repositories.story import Kind, digest


class _Seen(NamedTuple):
    platform_id: str
    author_id: str
    sent_at: int
    swipe: int
    hidden_by: str | None


SEEN = itemgetter(*_Seen._fields)


@dataclass
class SceneRecords:
    """Is told of each message, and then of the break after it."""

    conversation_id: str
    _after: Fields = field(default_factory=lambda: {"after_at": 0, "after": None})
    _since: list[_Seen] = field(default_factory=list)  # the messages since the last break that counts

    def see(self, message: Fields) -> None:
        self._since.append(_Seen(*SEEN(message)))

    def end(self, ending: Break, player_id: str | None, where: str) -> Iterator[Record]:
        """The scene's name counts as the player's words, so that it is erased with them."""
        last, here = self._since[-1], {"conversation_id": self.conversation_id}
        at, scene_id = last.sent_at, digest(last.platform_id)
        edges = {"opened_at": self._since[0].sent_at, "ended_at": at, "end": last.platform_id}
        named_by = player_id if ending.fields["name"] else None
        yield Record("scenes", here | edges | ending.fields | {"id": scene_id, "named_by": named_by}, where)
        stretch = here | self._after | {"through_at": at, "through": last.platform_id}
        written = [(index, recap) for index, recap in enumerate(ending.recaps) if recap.text.strip()]
        for index, recap in written:
            uid = digest(scene_id, index, recap.text)
            yield Record("provenance", here | {"uid": uid, "author_id": SELF_ID, "created_at": recap.created_at}, where)
            for each in self._sources():
                yield Record("provenance_sources", here | each | {"provenance": uid}, where, is_made=True)
            version = {"version": index + 1, "preference": int(index == ending.current), "metadata": recap.metadata}
            identity = {"provenance": uid, "basis": uid, "hash": uid, "kind": Kind.SCENE.value, "scene_id": scene_id}
            yield Record("recaps", stretch | version | identity | {"text": recap.text}, where)
        if not ending.fields["is_hidden"]:
            if written and self._after["after_at"] < at:  # so that it is remade if one of its messages changes
                yield Record("recap_spans", stretch | {"with_imported": 1}, where)
            self._after, self._since = {"after_at": at, "after": last.platform_id}, []

    def _sources(self) -> Iterator[Fields]:
        """A hidden message would put the recap to sleep, so of those only the authors are named."""
        for each in self._since:
            if not each.hidden_by:
                yield {"author_id": each.author_id, "message": each.platform_id, "swipe": each.swipe}
        for author_id in sorted({each.author_id for each in self._since if each.hidden_by}):
            yield {"author_id": author_id}
