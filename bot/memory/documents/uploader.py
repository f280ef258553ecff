"""Adds the documents that members upload to their group."""

import asyncio
from dataclasses import dataclass

from bot.core.transcript import one_line
from bot.core.uploads import Upload
from bot.memory.documents.limits import LARGEST_FILE
from bot.memory.documents.postings import with_name
from bot.memory.documents.worker_client import ParsedDocument, read_document
from locales import Refusal
from repositories.files import MEGABYTE
from repositories.groups.conversations import Conversation
from repositories.memory.documents import AddedDocument, DocumentRejection, DocumentRepository, NewDocument
from repositories.records import Member
from repositories.storage import GroupStore

READ_AT_ONCE = 2  # in the whole installation
LONGEST_NAME = 80
UNFIT_FOR_NAMES = str.maketrans("[]`", "()'")  # these would end a note in a prompt, or a code span in a reply


@dataclass(frozen=True)
class DocumentSubmission:
    """A file that a member wants added as a document, and whether it must wait for approval."""

    upload: Upload
    uploader: Member
    conversation_id: str
    at: int
    is_by_an_admin: bool
    is_pending: bool


async def needs_approval(store: GroupStore, conversation: Conversation) -> bool:
    """Whether a member's document waits for an admin there. A server is open to strangers; a family chat is not."""
    return not conversation.is_direct and (await store.audiences.summary()).is_a_server


class DocumentUploader:
    """Fetches, parses and stores submitted documents, a few at a time."""

    def __init__(self) -> None:
        self._slots = asyncio.Semaphore(READ_AT_ONCE)

    async def add(
        self, documents: DocumentRepository, submission: DocumentSubmission, most: int
    ) -> tuple[AddedDocument, ParsedDocument]:
        """Add one, if the group then holds no more than `most`. Raises `Refusal`, and then has kept nothing."""
        _check_size(submission.upload.size)
        language = await documents.language()
        async with self._slots:
            data = await submission.upload.read()
            _check_size(len(data))
            parsed = await read_document(data, language)
        name = fit_name(submission.upload.name)
        positions = with_name(parsed.positions, name, language)
        origin = (submission.conversation_id, submission.uploader, submission.at)
        new = NewDocument(
            name, *origin, data, parsed.passages, positions, submission.is_by_an_admin, submission.is_pending, language
        )
        added = await documents.add(new, most)
        if isinstance(added, DocumentRejection):
            raise Refusal(f"documents.refused.{added}", most=most)
        return added, parsed


def _check_size(size: int) -> None:
    if size > LARGEST_FILE:
        raise Refusal("documents.refused.too_large", megabytes=LARGEST_FILE // MEGABYTE)


def fit_name(name: str) -> str:
    return "".join(filter(str.isprintable, one_line(name).translate(UNFIT_FOR_NAMES)))[:LONGEST_NAME] or "?"
