"""Converts `extra.auto_recap_memory` to and from our message recaps, scenes and scene recaps.

Reading takes the texts out of the object, so that each lives in one place, where it can be changed and erased. The
flags stay, and writing touches only those whose meaning has changed: so null, false and absent come back as they were.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC
from typing import NamedTuple

from bot.transfer.sillytavern_chat.extras import as_object
from bot.transfer.sillytavern_chat.lines import Json
from bot.transfer.sillytavern_chat.times import parse_time
from repositories.db.database import storable
from repositories.transfer.archive.table import ArchiveLine

NAMESPACE = "auto_recap_memory"
BREAK, CHECKED, SYSTEM_MEMORY = "scene_break", "auto_scene_break_checked", "is_auto_recap_system_memory"
NAME, CURRENT, VERSIONS = "scene_break_name", "scene_recap_memory", "scene_recap_versions"
INDEX, HASH = "scene_recap_current_index", "scene_recap_hash"
SCENE_PREFIXES = ("scene_break", "scene_recap_")
TEXTS = {"memory": "text", "error": "error", "reasoning": "reasoning", "prefill": "prefill"}
LONGEST_NAME = 1000


class AutoRecapFlag(NamedTuple):
    """One of the Auto Recap extension's on/off keys, with our column for it and the values that it is written as."""

    key: str
    column: str = ""
    default: bool = False
    when_set: object = True
    when_unset: object = False

    def read(self, values: Json) -> bool:
        return self.default if values.get(self.key) is None else bool(values[self.key])

    def write(self, values: Json, is_set: object) -> None:
        if self.read(values) != bool(is_set):
            values[self.key] = self.when_set if is_set else self.when_unset


RECAP_FLAGS = (
    AutoRecapFlag("include", "is_included", when_set="Recap of message(s)", when_unset=None),
    AutoRecapFlag("exclude", "is_excluded"),
    AutoRecapFlag("edited", "is_edited"),
)
SCENE_FLAGS = (
    AutoRecapFlag("scene_break_collapsed", "is_collapsed"),
    AutoRecapFlag("scene_recap_include", "is_included", default=True),
)
VISIBLE = AutoRecapFlag("scene_break_visible", default=True)


class SceneRecapVersion(NamedTuple):
    """One version of a scene's recap, as a chat file holds it."""

    text: str
    created_at: int
    metadata: Json  # the version's object without its content. Empty if it was a plain string, or is Kith's own


@dataclass(frozen=True)
class SceneBreak:
    """The end of a scene in a chat file: the scene's fields, the versions of its recap, and the current one."""

    fields: ArchiveLine  # of its scene
    recaps: Sequence[SceneRecapVersion]
    current: int


def take_recap(values: Json) -> ArchiveLine:
    """Take a message recap out of the extension's values, and return its fields, which are empty if there is none."""
    fields: ArchiveLine = {column: _take_text(values, key) for key, column in TEXTS.items()}
    fields |= {flag.column: int(flag.read(values)) for flag in RECAP_FLAGS}
    return fields if any(fields.values()) else {}


def put_recap(values: Json, recap: ArchiveLine) -> None:
    values.update({key: recap[column] for key, column in TEXTS.items() if recap.get(column)})
    for flag in RECAP_FLAGS:
        flag.write(values, recap.get(flag.column))


def take_break(values: Json, sent_at: int) -> SceneBreak | None:
    """Take out the scene break that follows the message, if there is one. Its flags become its scene's metadata."""
    if not values.get(BREAK):
        return None
    kept = {key: values.pop(key) for key in _of_the_scene(values)}
    name, shown = _take_text(kept, NAME), _take_text(kept, CURRENT)
    listed = kept[VERSIONS] if isinstance(kept.get(VERSIONS), list) else []
    recaps = [_version(each, sent_at) for each in listed]
    texts, index = [each.text for each in recaps], kept.get(INDEX)
    current = index if isinstance(index, int) and 0 <= index < len(recaps) else len(recaps) - 1
    if shown and texts[current : current + 1] != [shown]:  # what the extension shows is what it uses
        current = texts.index(shown) if shown in texts else len(recaps)
        recaps += [SceneRecapVersion(shown, sent_at, {})] * (shown not in texts)
    if listed:
        del kept[VERSIONS]
    form = {"kept": kept, "has_strings": any(isinstance(each, str) for each in listed), "is_listed": bool(listed)}
    fields = {flag.column: int(flag.read(kept)) for flag in SCENE_FLAGS}
    metadata = form | {"current": current, "is_shown": bool(shown)}
    named = {"name": name[:LONGEST_NAME], "is_hidden": int(not VISIBLE.read(kept)), "metadata": metadata}
    return SceneBreak(fields | named, recaps, current)


def put_break(values: Json, scene_break: SceneBreak | None) -> None:
    AutoRecapFlag(BREAK).write(values, False)  # another swipe's, which may have become the active one
    if not scene_break:
        return
    for key in _of_the_scene(values):
        del values[key]
    scene, form = scene_break.fields, as_object(scene_break.fields["metadata"])
    values.update(as_object(form.get("kept")) or {BREAK: True, VISIBLE.key: True})
    values.update({NAME: scene["name"]} if scene["name"] else {})
    VISIBLE.write(values, not scene["is_hidden"])
    for flag in SCENE_FLAGS:
        flag.write(values, scene[flag.column])
    if not scene_break.recaps:
        return
    has_moved = scene_break.current != form.get("current")
    if has_moved:
        values[INDEX] = scene_break.current
        values.pop(HASH, None)
    if has_moved or form.get("is_shown"):
        values[CURRENT] = scene_break.recaps[scene_break.current].text
    if has_moved or form.get("is_listed") or len(scene_break.recaps) > 1:
        values[VERSIONS] = [
            _written(each, n, bool(form.get("has_strings"))) for n, each in enumerate(scene_break.recaps)
        ]


def _of_the_scene(values: Json) -> list[str]:
    """List the keys that move to the scene.

    Other texts and objects stay, as nothing would erase them from a scene's metadata.
    """
    return [
        key
        for key, value in values.items()
        if key in (BREAK, NAME, CURRENT, VERSIONS, HASH) or (key.startswith(SCENE_PREFIXES) and isinstance(value, int))
    ]


def _take_text(values: Json, key: str) -> str:
    return storable(values.pop(key)) if isinstance(values.get(key), str) and values[key] else ""


def _version(given: object, sent_at: int) -> SceneRecapVersion:
    kept = {"content": given} if isinstance(given, str) else as_object(given)
    text, timestamp = _take_text(kept, "content"), parse_time(kept.get("timestamp"), UTC)
    return SceneRecapVersion(text, timestamp.at if timestamp else sent_at, kept)


def _written(recap: SceneRecapVersion, number: int, as_string: bool) -> Json | str:
    if as_string and not recap.metadata:
        return recap.text
    described = recap.metadata or {"version": number, "timestamp": recap.created_at, "metadata": {}}
    return described | {"content": recap.text}
