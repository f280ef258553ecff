"""Defines how a file's messages relate to those that the group has of the same chat under other ids."""

from bot.transfer.reader import ImportNotice
from repositories.transfer.archive.table import ArchiveLine, ArchiveTable

CONVINCING_RUN = 3  # messages that prove two chats to be one; one or two may have been sent to both at once


class ImportAlignment:
    """The corrections that fit a file to what is stored. This base class makes none, which suits reliable ids."""

    def is_stored(self, message: ArchiveLine) -> bool:
        """Whether the group has had this message, though its id would not show that."""
        return False

    def apply(self, table: ArchiveTable, line: ArchiveLine) -> ArchiveLine:
        """Give a row the ids and the time under which it is to be stored."""
        return line

    @property
    def notices(self) -> list[ImportNotice]:
        return []
