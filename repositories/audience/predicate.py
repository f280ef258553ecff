"""The audience rule: an item shows only where all who will see it can read its origin.

A conversation's `access` says who can read it now: a number of `AccessLevel`, or of one of the group's permission sets.
An audience has a flag for each number, which says whether all of it are among those readers.

An item's `sharing` is what an admin had declared of its conversation when it was written. An item that cannot be read
on the platform, such as a fact that a command added, also keeps the `access` that its conversation had then.
"""

from dataclasses import dataclass
from enum import IntEnum

NO_HORIZON = 2**62


class AccessLevel(IntEnum):
    """Who can read a conversation that has no permission set of its own."""

    UNKNOWN = 1  # the platform has not said, hides it from the bot, or has deleted it
    PRIVATE = 2  # its own people, as in a chat that was linked in
    IMPORTED = 3  # a server's channel that is known only from a file
    GROUP = 4  # the chat that the group began in
    PUBLIC = 5  # a channel that everyone in the server can read


FIRST_PERMISSION_SET = max(AccessLevel) + 1


class SharingMode(IntEnum):
    """What an admin has declared of a conversation: restricted, open, or left to its permissions."""

    RESTRICTED = -1
    AUTO = 0
    OPEN = 1


@dataclass(frozen=True, slots=True)
class Audience:
    """The people who will see an answer, expressed as what all of them can read.

    `Audience(id)` sees that conversation alone; `AudienceResolver` makes those that see further.
    """

    conversation_id: str | None  # empty: they look from outside. None: the operator, who holds the database itself
    can_read: str = ""  # "0" or "1" for each access number
    reaches: str = ""  # likewise: whether all of those can read what this conversation writes
    is_visiting: bool = False  # one member, who counts as present in each channel that they can read
    horizon: int = NO_HORIZON  # a reply that is redone knows nothing of the messages after this one
    persona_id: str | None = None  # in its turn. People see the facts of every persona

    @property
    def params(self) -> dict[str, object]:
        return {
            "here": self.conversation_id or "",
            "sees_all": int(self.conversation_id is None),
            "can_read": self.can_read,
            "reaches": self.reaches,
            "is_visiting": int(self.is_visiting),
            "horizon": self.horizon,
        }


def both(flags: str, others: str) -> str:
    """Return the flags that are set for both of two audiences."""
    return "".join(map(min, flags, others))


OPERATOR = Audience(None)
# A public thread takes its channel's declaration, unless it has its own.
ORIGIN = """conversations origin
    LEFT JOIN conversations followed ON followed.group_id = origin.group_id AND followed.id = origin.follows_id"""
DECLARED = "COALESCE(2 * COALESCE(origin.declared_open, followed.declared_open) - 1, 0)"  # as a `SharingMode`
IS_PRIVATE_THREAD = "(origin.parent_id IS NOT NULL AND origin.follows_id IS NULL)"


def visible(table: str, *, keeps_access: bool = False) -> str:
    """SQL that holds if the row may be shown. Bind `Audience.params` with it.

    `table` has the columns `conversation_id` and `sharing`, and `access` if it `keeps_access`.
    """
    return _shows(f"{table}.conversation_id", f"{table}.sharing", f"{table}.access" if keeps_access else None)


def readable(conversation_id: str, sharing: SharingMode = SharingMode.OPEN) -> str:
    """SQL that holds if a message of that conversation, written under this declaration, may be shown."""
    return _shows(conversation_id, f"{sharing:d}", None)


def permitted(conversation_id: str) -> str:
    """SQL that holds if the platform lets the whole audience read that conversation."""
    return f"""({conversation_id} = :here OR EXISTS ({_of_origin("1", conversation_id)}
        AND {_flag(":can_read", "origin.access")} AND NOT {IS_PRIVATE_THREAD}))"""


def reached(conversation_id: str) -> str:
    """SQL that holds if what the audience's conversation writes shows wherever that conversation's items do.

    Only then may it replace one of those, or their other readers would lose it.
    """
    readers = f"CASE WHEN {DECLARED} = {SharingMode.OPEN:d} THEN {AccessLevel.GROUP:d} ELSE origin.access END"
    return (
        f"({conversation_id} = :here OR EXISTS ({_of_origin('1', conversation_id)} AND {_flag(':reaches', readers)}))"
    )


def readable_by_all(conversation_id: str) -> str:
    """SQL that holds if everyone in the group can read that conversation, whatever their roles."""
    return f"""EXISTS ({_of_origin("1", conversation_id)}
        AND origin.access IN ({AccessLevel.GROUP:d}, {AccessLevel.PUBLIC:d})
        AND {DECLARED} <> {SharingMode.RESTRICTED:d} AND NOT {IS_PRIVATE_THREAD})"""


def sharing_now(conversation_id: str) -> str:
    """SQL for the `sharing` of a message that is written there."""
    return f"({_of_origin(DECLARED, conversation_id)})"


def sharing_at(conversation_id: str, sent_at: str) -> str:
    """SQL for the `sharing` of a message that may be read late. Declaring a chat open does not publish its past."""
    declared_at = "CASE WHEN origin.declared_open IS NULL THEN followed.declared_at ELSE origin.declared_at END"
    is_earlier = f"{DECLARED} = {SharingMode.OPEN:d} AND {sent_at} < {declared_at}"
    return f"({_of_origin(f'CASE WHEN {is_earlier} THEN {SharingMode.AUTO:d} ELSE {DECLARED} END', conversation_id)})"


def stamp_now(conversation_id: str) -> str:
    """SQL for the `sharing` and the `access` of an item that is added there by command."""
    sharing = f"CASE WHEN origin.access = {AccessLevel.UNKNOWN:d} THEN {SharingMode.RESTRICTED:d} ELSE {DECLARED} END"
    return f"({_of_origin(sharing, conversation_id)}), {access_now(conversation_id)}"


def access_now(conversation_id: str) -> str:
    """SQL for the `access` of an item added by command. It is NULL if the readers are not a permission set."""
    is_limited = f"origin.access >= {FIRST_PERMISSION_SET} AND {DECLARED} <> {SharingMode.OPEN:d}"
    return f"({_of_origin('origin.access', conversation_id)} AND {is_limited})"


def _shows(conversation_id: str, sharing: str, access: str | None) -> str:
    has_no_limit = f"{access} IS NULL" if access else "1 = 1"
    could_read_then = f"({has_no_limit} OR {_flag(':can_read', access)})" if access else "1 = 1"
    is_unchanged_here = f"origin.id = :here AND ({could_read_then} OR {access} = origin.access)" if access else "1 = 0"
    is_declared_open = f"""{DECLARED} = {SharingMode.OPEN:d} AND {sharing} = {SharingMode.OPEN:d}
        AND origin.access <> {AccessLevel.UNKNOWN:d}"""
    is_permitted = f"""{DECLARED} <> {SharingMode.RESTRICTED:d} AND NOT {IS_PRIVATE_THREAD}
        AND {_flag(":can_read", "origin.access")} AND {could_read_then}
        AND ({sharing} <> {SharingMode.RESTRICTED:d} OR :is_visiting = 1 AND origin.access >= {AccessLevel.PUBLIC:d})"""
    return f"""(:sees_all = 1 OR {conversation_id} = :here AND {has_no_limit} OR EXISTS (
        {_of_origin("1", conversation_id)} AND ({is_unchanged_here} OR {is_declared_open} OR {is_permitted})))"""


def _of_origin(columns: str, conversation_id: str) -> str:
    return f"SELECT {columns} FROM {ORIGIN} WHERE origin.group_id = :group AND origin.id = {conversation_id}"


def _flag(flags: str, number: str) -> str:
    """SQL that tests one flag. A number newer than the flags has none, so a change hides first and shows later."""
    return f"substr({flags}, CAST({number} AS INTEGER), 1) = '1'"
