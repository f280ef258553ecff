"""Splits a message's line into its swipes, and joins them again.

The line's `mes` and `extra` are the active swipe's.
"""

from collections.abc import Sequence
from typing import NamedTuple

from bot.transfer.sillytavern_chat.extras import as_object
from bot.transfer.sillytavern_chat.lines import Json, SillyTavernMessage
from bot.transfer.sillytavern_chat.times import write_time


class SillyTavernSwipe(NamedTuple):
    """One version of a message in a chat file: its text, its `extra`, and what else is needed to write it back."""

    text: str
    extra: Json
    kept: Json  # `info` is its entry in `swipe_info`. The first version also has `line`, the rest of the message


def split_swipes(fields: Json, parsed: SillyTavernMessage) -> tuple[list[SillyTavernSwipe], int]:
    """Return a message's swipes, and the index of the active one. A swipe that was broken off is in `mes` alone."""
    texts, infos = [each or "" for each in parsed.swipes or ()], parsed.swipe_info or []
    active = parsed.swipe_id if parsed.swipe_id is not None else texts.index(parsed.mes) if parsed.mes in texts else 0
    if not 0 <= active < len(texts):
        texts, active = [*texts, parsed.mes], len(texts)
    versions = []
    for position, text in enumerate(texts):
        info = infos[position] if parsed.swipes and position < len(infos) else None
        extra, kept = as_object(info and info.get("extra")), Json(is_imported=True)
        if info is not None:
            kept["info"] = info | {"extra": {}} if extra else info
        if position == active:
            own = parsed.extra or {}
            kept |= _differences(extra, own) if info is not None else {}
            kept |= {"listed": text} if text != parsed.mes else {}
            text, extra = parsed.mes, dict(own)
        versions.append(SillyTavernSwipe(text, extra, kept))
    taken = {"mes", *["swipes"] * bool(parsed.swipes), *["swipe_info"] * bool(parsed.swipes and any(infos))}
    line = {key: value for key, value in fields.items() if key not in taken}
    versions[0].kept.update(
        line=line | {"extra": {}} if parsed.extra else line, active=active, has_swipes="swipes" in taken
    )
    return versions, active


def join_swipes(line: Json, versions: Sequence[SillyTavernSwipe], active: int, times: Sequence[int]) -> Json:
    """Build a message's line from its swipes. `line` says who wrote it and when, and `times` are the swipes'."""
    shown, first = versions[active], versions[0].kept
    line = line | {"mes": shown.text} | ({"extra": shown.extra} if shown.extra else {})
    if len(versions) == 1 and not first.get("has_swipes"):
        return line
    if active != first.get("active") or line.get("swipe_id") not in (None, active):
        line["swipe_id"] = active
    line["swipes"] = [each.kept.get("listed", each.text) for each in versions]
    infos = [_info(each, at, is_active=each is shown) for each, at in zip(versions, times, strict=True)]
    while infos and infos[-1] is None:
        infos.pop()
    return line | {"swipe_info": infos} if infos else line


def _differences(copy: Json, extra: Json) -> Json:
    """Find where the active `swipe_info` entry's copy of the line's `extra` lags behind the original."""
    stale = {key: value for key, value in copy.items() if key not in extra or extra[key] != value}
    found = {"stale": stale, "uncopied": dict.fromkeys(key for key in extra if key not in copy)}
    return {name: each for name, each in found.items() if each}


def _info(version: SillyTavernSwipe, at: int, *, is_active: bool) -> Json | None:
    kept, extra = version.kept, version.extra
    if "info" not in kept:
        is_needless = kept.get("is_imported") and (is_active or not extra)
        return None if is_needless else {"send_date": write_time(at), "extra": extra}
    if is_active:
        uncopied = as_object(kept.get("uncopied"))
        extra = {key: value for key, value in extra.items() if key not in uncopied} | as_object(kept.get("stale"))
    return as_object(kept["info"]) | ({"extra": extra} if extra else {})
