"""Packs a swipe's fields that have no column of ours into message data, and unpacks them again.

Each extension's object in `extra` is a namespace of its own, which a plugin can read. All else is in `OWN_NAMESPACE`.
"""

import contextlib
import itertools
from collections.abc import Mapping

import orjson

from bot.transfer.sillytavern_chat.lines import Json
from repositories.messages.message_data import LARGEST_ENTRIES, NAME

OWN_NAMESPACE = "sillytavern"
KITH = "kith"  # in `extra`: what lets Kith know a message of its own again
PIECE = LARGEST_ENTRIES // 4 - 100  # characters, of up to four bytes


def pack(kept: Json, extra: Json) -> dict[str, Json]:
    """Return a swipe's leftover fields as message data, by namespace."""
    apart = {name: value for name, value in extra.items() if _is_namespace(name, value)}
    if rest := {name: value for name, value in extra.items() if name not in apart}:
        kept = kept | {"extra": rest}
    return apart | split_namespace(OWN_NAMESPACE, kept)


def unpack(namespaces: Mapping[str, Json]) -> tuple[Json, Json]:
    """Return the two objects that `pack` was given."""
    kept = join_namespace(OWN_NAMESPACE, namespaces)
    apart = {name: value for name, value in namespaces.items() if not _is_ours(name)}
    return kept, as_object(kept.get("extra")) | apart


def split_namespace(name: str, value: Json) -> dict[str, Json]:
    """Return the value under this namespace or, if it is too large for one, in pieces under several."""
    if len(dumped := orjson.dumps(value)) <= LARGEST_ENTRIES:
        return {name: value}
    text = dumped.decode()
    return {f"{name}.{n}": {"json": text[at : at + PIECE]} for n, at in enumerate(range(0, len(text), PIECE))}


def join_namespace(name: str, namespaces: Mapping[str, Json]) -> Json:
    """Return the value that `split_namespace` was given."""
    if f"{name}.0" in namespaces:
        pieces = itertools.takewhile(bool, (namespaces.get(f"{name}.{n}", {}) for n in itertools.count()))
        with contextlib.suppress(orjson.JSONDecodeError):
            return as_object(orjson.loads("".join(str(piece.get("json")) for piece in pieces)))
    return namespaces.get(name, {})


def as_object(value: object) -> Json:
    """Copy a JSON object.

    Anything else gives an empty one, since extensions, plugins and archives may put any value there.
    """
    return dict(value) if isinstance(value, dict) else {}


def _is_ours(name: str) -> bool:
    return name.partition(".")[0] == OWN_NAMESPACE


def _is_namespace(name: str, value: object) -> bool:
    is_fit = isinstance(value, dict) and value and NAME.fullmatch(name) and not _is_ours(name)
    return bool(is_fit) and len(orjson.dumps(value)) <= LARGEST_ENTRIES
