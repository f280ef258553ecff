"""Carries out the chat actions of tools in the terminal, which are only about files."""

import asyncio
import re
import secrets
import tempfile
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from bot.core.platform.actions import Capabilities, PlatformActions
from bot.core.platform.errors import PlatformRefused
from bot.core.uploads import Upload
from bot.platforms.terminal.uploads import attached_files
from repositories.groups.conversations import Conversation
from repositories.messages.media import MediaRepository
from repositories.records import Role
from tools import Ability, OutgoingFile

LARGEST_FILE = 1 << 30
LONGEST_NAME = 50


class TerminalActions(PlatformActions):
    """Sends a file by saving it and printing its path, and reads the files that were attached by path."""

    def __init__(self, show: Callable[[str], None], folder: Path | None) -> None:
        """With no `folder`, files go among the system's temporary ones."""
        self._show, self._folder = show, folder

    async def capabilities(self, conversation: Conversation, member_ids: Collection[str], role: Role) -> Capabilities:
        return Capabilities(frozenset({Ability.FILE, Ability.VOICE}), LARGEST_FILE)

    async def send_file(
        self, conversation_id: str, file: OutgoingFile, caption: str, *, key: str, reply_to: str | None = None
    ) -> str:
        try:
            path = await asyncio.to_thread(self._save, file)
        except OSError as error:
            raise PlatformRefused(str(error)) from error
        self._show(f"{caption}\n📎 `{path}`".strip())
        return secrets.token_hex(6)

    async def files(self, conversation_id: str, message_id: str, media: MediaRepository) -> Sequence[Upload]:
        source = await media.source(conversation_id, message_id)
        return attached_files(source) if source else []

    def _save(self, file: OutgoingFile) -> str:
        """Save under a new name, readable only by its owner. Whatever it is called, it stays inside the folder."""
        if self._folder:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        name = re.sub(r"[^\w.-]+", "_", file.name)[-LONGEST_NAME:]
        with tempfile.NamedTemporaryFile(prefix="kith-", suffix=f"-{name}", dir=self._folder, delete=False) as saved:
            saved.write(file.data)
        return saved.name
