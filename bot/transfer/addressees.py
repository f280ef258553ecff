"""Finds for whom the bot wrote each of its messages in a file, so that an import respects those members' opt-outs."""

from collections import defaultdict
from collections.abc import Iterator

from bot.transfer.validation import ValidatedImportFile
from repositories.records import SELF_ID, SYSTEM_ID
from repositories.transfer.archive.table import ArchiveLine
from repositories.transfer.archive.tables import ADDRESSEES, BY_NAME, MESSAGES

Key = tuple[str, str]  # of a message: its conversation and its platform id


class AddresseeResolver:
    """Finds the members whom each imported bot message answered: as the file states, or else by inference."""

    def __init__(self, file: ValidatedImportFile) -> None:
        self._file, self._last_speakers = file, dict[str, str]()
        stated = defaultdict[Key, list[str]](list)
        for line in file.lines(ADDRESSEES):
            stated[line["conversation_id"], line["message"]].append(line["member_id"])
        self._known = self._askers(but_for=set(stated)) | stated

    def lines(self) -> Iterator[ArchiveLine]:
        for (conversation_id, platform_id), member_ids in self._known.items():
            for member_id in member_ids:
                yield {"conversation_id": conversation_id, "message": platform_id, "member_id": member_id}

    def of(self, message: ArchiveLine, *, is_the_bots: bool) -> list[str]:
        """Return a message's addressees.

        Call it for every message, in order. Where the file does not say, it infers them as `presume_addressees` does.
        """
        here = message["conversation_id"]
        if known := self._known.get((here, message["platform_id"])):
            return known
        if not is_the_bots:
            if message["author_id"] != SYSTEM_ID:
                self._last_speakers[here] = message["author_id"]
            return []
        parent = self._message(here, message["reply_to"])
        presumed = parent["author_id"] if parent and parent["author_id"] != SELF_ID else self._last_speakers.get(here)
        return [presumed] if presumed else []

    def _askers(self, but_for: set[Key]) -> dict[Key, list[str]]:
        """Find who asked for each reply that has a turn.

        An archive of the first format states no addressees for these.
        """
        by_turn = defaultdict[str, set[str]](set)
        for trigger in self._file.lines(BY_NAME["triggers"]):
            if question := self._message(trigger["conversation_id"], trigger["message"]):
                by_turn[trigger["turn_id"]].add(question["author_id"])
        askers = {}
        for turn in self._file.lines(BY_NAME["turns"]):
            key = turn["conversation_id"], turn["message"]
            if not turn["first_id"] and key not in but_for and (reply := self._message(*key)):
                askers[key] = sorted(by_turn[turn["lead_id"] or turn["id"]] or self._withdrawn_since(reply["sent_at"]))
        return askers

    def _withdrawn_since(self, sent_at: int) -> set[str]:
        """Return the members who were erased or opted out since then.

        A reply whose questions are missing may have answered any of them.
        """
        return {
            member_id
            for member_id, member in self._file.members.items()
            if max(member["erased_at"], member["opted_at"] if member["opted_out"] else 0) >= max(sent_at, 1)
        }

    def _message(self, conversation_id: str, platform_id: str | None) -> ArchiveLine | None:
        return self._file.staging.get(MESSAGES.name, [conversation_id, platform_id]) if platform_id else None
