"""Reads Matrix's reactions and polls, and builds the event that starts a poll.

Polls are the proposal MSC3381, whose unstable names are the ones that clients send and show.
"""

from bot.platforms.matrix.content import EventContent, text_content
from bot.platforms.matrix.events import MatrixEvent, MatrixJsonObject
from bot.platforms.matrix.identity import qualified
from repositories.messages.reactions import ReactionAction, ReactionChange
from repositories.records import Poll, ReactionKind

REACTION, TEXT = "m.reaction", "org.matrix.msc1767.text"
POLL_START, POLL_RESPONSE, POLL_END, DISCLOSED = (
    f"org.matrix.msc3381.poll.{each}" for each in ("start", "response", "end", "disclosed")
)
MOST_ANSWERS = 20  # any further ones are to be ignored


def poll_content(poll: Poll) -> EventContent:
    """Build a poll, with a text for the clients that have no polls."""
    answers = [{"id": key, TEXT: label} for key, label in poll.options.items()]
    start = {"question": {TEXT: poll.question}, "kind": DISCLOSED, "max_selections": 1, "answers": answers}
    return {POLL_START: start, TEXT: text_content(poll.as_list())["body"], "m.mentions": {}}


def read_poll(content: MatrixJsonObject) -> Poll | None:
    start = content[POLL_START]
    answers = [MatrixJsonObject(each) for each in start.listed("answers")[:MOST_ANSWERS] if isinstance(each, dict)]
    if not (options := {each.text("id"): each.text(TEXT) for each in answers if each.text("id")}):
        return None
    most_choices = min(max(start.number("max_selections"), 1), MOST_ANSWERS)
    is_secret = start.text("kind") not in (DISCLOSED, "m.poll.disclosed")
    return Poll(start["question"].text(TEXT), options, most_choices, is_secret=is_secret)


def read_reaction(event: MatrixEvent) -> ReactionChange | None:
    """Convert a reaction or a vote. None for any other event."""
    relation = event.content["m.relates_to"]
    if event.type == REACTION and relation.text("rel_type") == "m.annotation":
        kind, action, choices = ReactionKind.EMOJI, ReactionAction.ADD, [_emoji(event.content)]
    elif event.type == POLL_RESPONSE and relation.text("rel_type") == "m.reference":
        answers = event.content[POLL_RESPONSE].listed("answers")
        kind, action, choices = ReactionKind.VOTE, ReactionAction.REPLACE, [a for a in answers if isinstance(a, str)]
    else:
        return None
    message_id, member_id = relation.text("event_id"), qualified(event.sender)
    return ReactionChange(message_id, member_id, kind, action, choices, event.sent_at, event.id)


def _emoji(content: MatrixJsonObject) -> str:
    """Return a reaction as text. The key of a custom emoji is the address of its picture."""
    if not (key := content["m.relates_to"].text("key")).startswith("mxc://"):
        return key
    name = content.text("shortcode") or content.text("com.beeper.reaction.shortcode")
    return f":{name.strip(':') or 'emoji'}:"
