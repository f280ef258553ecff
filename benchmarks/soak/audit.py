"""Holds what people said against what Discord shows, what the model saw, and what the database has."""

from collections import Counter
from collections.abc import Callable, Iterator

from benchmarks.soak.crowd import TAG, Crowd, Said
from benchmarks.soak.echo import WHOLE_REPLY, Echo

Query = Callable[[str], list[tuple]]


class Audit:
    def __init__(self, crowd: Crowd, echo: Echo, query: Query) -> None:
        self._crowd, self._echo = crowd, echo
        self._stored = Counter(each for (each,) in query("SELECT platform_id FROM messages"))
        self._turned_away = {each for (each,) in query("SELECT platform_id FROM messages WHERE rule = 'queue_share'")}
        self._turn_of = dict(query("SELECT platform_id, turn_id FROM triggers"))
        self._unfinished = [each for (each,) in query("SELECT id FROM turns WHERE finished_at IS NULL")]
        self._failures = dict(query("SELECT id, failure FROM turns WHERE state = 'failed'"))
        self._author_of = dict(query("SELECT platform_id, turn_id FROM reply_parts"))
        self._replies = [reply for channel in crowd.groups for reply in channel.replies]
        self._reply_of = {self._author_of.get(reply.id): reply for reply in self._replies}

    def figures(self) -> dict[str, object]:
        said = self._crowd.said
        return {
            "messages": len(said),
            "questions": sum(each.is_question for each in said),
            "of which beyond a member's share of the queue": len(self._turned_away),
            "replies": len(self._replies),
            "of which report a failure": dict(Counter(self._failures.values())),
        }

    def findings(self) -> dict[str, list[object]]:
        said = self._crowd.said
        accepted = [each for each in said if each.is_question and each.message.id not in self._turned_away]
        return {
            "not stored exactly once": [each.tag for each in said if self._stored[each.message.id] != 1],
            "not answered": [each.tag for each in accepted if not self._is_answered(each)],
            "answered twice": list(self._doubles()),
            "crossed groups": [*self._echo.mixed, *self._strays()],
            "turns left unfinished": self._unfinished,
        }

    def _is_answered(self, question: Said) -> bool:
        """By a whole reply from a model that saw it, or by the news that the model failed."""
        turn = self._turn_of.get(question.message.id)
        if not turn or not (reply := self._reply_of.get(turn)):
            return False
        if whole := WHOLE_REPLY.match(reply.text):
            return question.tag in self._echo.shown[int(whole[1])]
        return self._failures.get(turn) in ("stalled", "interrupted")

    def _doubles(self) -> Iterator[str]:
        """Each reply here fits into one message, so a turn has no reason for a second."""
        answered = set()
        for reply in self._replies:
            keys = {self._author_of.get(reply.id), reply.reply_to or reply}
            if None in keys or keys & answered:
                yield f"{reply.id}: {reply.text}"
            answered |= keys

    def _strays(self) -> Iterator[str]:
        for reply in self._replies:
            groups = {int(group) for text in reply.versions for group in TAG.findall(text)}
            if groups - {self._crowd.groups[reply.channel]}:
                yield reply.text
