"""Turns Discord's layout components and poll results into text, for live messages and exports alike."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from bot.core.messages import MessageExtra, MessageExtraKind

Component = Mapping[str, Any]  # in Discord's JSON, whose field names exports keep


def text_with_layout(content: str, components: Iterable[Component]) -> str:
    """A message's content, followed by the text of the components that it is laid out with."""
    return "\n".join(filter(None, [content, *(_field(each, "content") for each in _flattened(components))]))


def layout_extras(components: Iterable[Component]) -> Iterator[MessageExtra]:
    """The pictures and files by their descriptions or names, then the labels of all buttons and menu options."""
    labels = []
    for each in _flattened(components):
        if isinstance(media := each.get("media") or each.get("file"), Mapping):
            file_name = _field(media, "url").partition("?")[0].rpartition("/")[2]
            yield MessageExtra(MessageExtraKind.EMBED, _field(each, "description") or _field(each, "name") or file_name)
        elif any(map(str.isalpha, label := _field(each, "label"))):  # arrows and page numbers say nothing
            labels.append(f"{label} ({url})" if (url := _field(each, "url")) else label)
    if labels:
        yield MessageExtra(MessageExtraKind.BUTTONS, " / ".join(labels))


def poll_result(fields: Mapping[str, str]) -> MessageExtra:
    """Read the embed fields of the message that Discord posts when a poll closes. A tie names no answer."""
    total = fields.get("total_votes", "0")
    if winner := fields.get("victor_answer_text") or fields.get("victor_answer_emoji_name"):
        outcome = f"{winner} won with {fields.get('victor_answer_votes', '?')} of {total} votes"
    else:
        outcome = f"no winner, {total} votes"
    return MessageExtra(MessageExtraKind.POLL_RESULT, f"{fields.get('poll_question_text', '')} ({outcome})")


def _flattened(components: Iterable[Component]) -> Iterator[Component]:
    """Yield all nested components in reading order. It does not recurse, since a file may nest them to any depth."""
    waiting: list[object] = [list(components)]
    while waiting:
        if isinstance(each := waiting.pop(), list):
            waiting += reversed(each)
        elif isinstance(each, Mapping):
            yield each
            waiting.append([each.get(key) for key in ("components", "accessory", "items", "options")])


def _field(component: Component, name: str) -> str:
    return value if isinstance(value := component.get(name), str) else ""
