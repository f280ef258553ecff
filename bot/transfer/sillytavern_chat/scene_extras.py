"""Keeps the scene data of a character's message that Kith has no column for, such as a recap on an inactive swipe.

That data tells of the player, so it is stored with their last message before it, and is erased with that message.
"""

from collections.abc import Iterator, Mapping, Sequence

from bot.transfer.sillytavern_chat.auto_recap import NAMESPACE, SCENE_PREFIXES
from bot.transfer.sillytavern_chat.extras import OWN_NAMESPACE, as_object, join_namespace, split_namespace
from bot.transfer.sillytavern_chat.lines import Json
from bot.transfer.sillytavern_chat.swipes import SillyTavernSwipe
from repositories.memory.story import digest

SCENE_EXTRAS_PREFIX = f"{OWN_NAMESPACE}.of-"  # begins the name of a namespace


def take_scene_extras(message_id: str, versions: Sequence[SillyTavernSwipe]) -> dict[str, Json]:
    """Take the scene data out of a message's swipes, and return it as message data, by namespace."""
    taken: Json = {}
    for place, extra in _extras(versions):
        if NAMESPACE in extra:
            values = as_object(extra[NAMESPACE])
            if told := {key: value for key, value in values.items() if _is_scene_content(key, value)}:
                taken[place], extra[NAMESPACE] = told, {key: values[key] for key in values if key not in told}
    return split_namespace(SCENE_EXTRAS_PREFIX + digest(message_id), taken) if taken else {}


def restore_scene_extras(
    message_id: str, versions: Sequence[SillyTavernSwipe], scene_extras: Mapping[str, Json]
) -> None:
    if scene_extras and (taken := join_namespace(SCENE_EXTRAS_PREFIX + digest(message_id), scene_extras)):
        for place, extra in _extras(versions):
            if place in taken:
                extra[NAMESPACE] = as_object(extra.get(NAMESPACE)) | as_object(taken[place])


def _extras(versions: Sequence[SillyTavernSwipe]) -> Iterator[tuple[str, Json]]:
    for position, version in enumerate(versions):
        yield str(position), version.extra
        if isinstance(stale := version.kept.get("stale"), dict):
            yield f"{position} stale", stale


def _is_scene_content(key: str, value: object) -> bool:
    return key.startswith(SCENE_PREFIXES) and isinstance(value, str | list | dict) and bool(value)
