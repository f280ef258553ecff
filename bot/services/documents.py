"""Adds, approves and removes a group's documents, for `/docs` and the dashboard."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.config.documents import DOCUMENT_LIMIT
from bot.core.clock import to_datetime
from bot.core.prompt import clip
from bot.core.transcript import one_line, plain_name
from bot.core.uploads import Upload
from bot.memory.documents.search import DocumentSearch
from bot.memory.documents.uploader import DocumentSubmission, DocumentUploader, needs_approval
from bot.services.actor import Actor
from locales import Refusal
from repositories.audience.predicate import Audience
from repositories.memory.documents import Document, DocumentRejection
from repositories.records import Role

SAMPLE_TOKENS = 30


@dataclass(frozen=True)
class DocumentService:
    """Changes a group's documents for a member. Each method returns the confirmation to show, or raises `Refusal`."""

    uploader: DocumentUploader
    search: DocumentSearch

    async def add(self, actor: Actor, file: Upload) -> str:
        room, texts, is_admin = actor.room, actor.texts, actor.role >= Role.ADMIN
        is_pending = not is_admin and await needs_approval(room.store, room.conversation)
        submission = DocumentSubmission(file, actor.member, room.id, actor.at, is_admin, is_pending)
        added, parsed = await self.uploader.add(room.store.documents, submission, room.settings[DOCUMENT_LIMIT])
        if self.search.semantic:
            await self.search.semantic.embed_upload(room.store)
        document = added.document
        lines = [
            texts("commands.docs.add.done", name=document.name, id=document.id, passages=document.passages),
            *_replacements(actor, added.replaced),
            texts(f"commands.docs.add.{'pending' if is_pending else room.conversation.reach}", id=document.id),
        ]
        if parsed.blank_pages:
            lines.append(texts("commands.docs.add.blank_pages", count=parsed.blank_pages))
        if encoding := parsed.guessed_encoding:
            words = [word for passage in parsed.passages for word in passage.text.split() if not word.isascii()]
            sample = one_line(clip(" ".join(words), SAMPLE_TOKENS))
            lines.append(texts("commands.docs.add.guessed", encoding=encoding, sample=sample))
        return "\n".join(lines)

    async def approve(self, actor: Actor, audience: Audience, id_or_name: str) -> str:
        document = _pick([each for each in await visible_documents(actor, audience) if each.is_pending], id_or_name)
        most = actor.room.settings[DOCUMENT_LIMIT]
        if isinstance(added := await actor.room.store.documents.approve(document, most), DocumentRejection):
            raise Refusal(f"documents.refused.{added}", most=most)
        done = actor.texts("commands.docs.approve.done", name=document.name)
        return "\n".join([done, *_replacements(actor, added.replaced)])

    async def remove(self, actor: Actor, audience: Audience, id_or_name: str) -> str:
        if not may_remove(actor, document := _pick(await visible_documents(actor, audience), id_or_name)):
            raise Refusal("commands.docs.remove.not_yours")
        await actor.room.store.documents.remove(document.id)
        return actor.texts("commands.docs.remove.done", name=document.name)


async def visible_documents(actor: Actor, audience: Audience) -> list[Document]:
    """The documents that the actor may see. One that waits for approval shows only to its uploader and to admins."""
    documents = await actor.room.store.documents.shown_to(audience)
    return [each for each in documents if not each.is_pending or may_remove(actor, each)]


def may_remove(actor: Actor, document: Document) -> bool:
    return actor.role >= Role.ADMIN or document.uploader.id == actor.member.id


def upload_details(actor: Actor, document: Document) -> dict[str, object]:
    return {"uploader": plain_name(document.uploader.name), "date": to_datetime(document.added_at, actor.room.zone)}


def _pick(documents: Sequence[Document], id_or_name: str) -> Document:
    found = [each for each in documents if each.id == id_or_name.casefold() or each.has_name(id_or_name)]
    if len(found) != 1:
        raise Refusal("commands.docs.remove.ambiguous" if found else "commands.docs.remove.unknown")
    return found[0]


def _replacements(actor: Actor, replaced: Sequence[Document]) -> list[str]:
    return [actor.texts("commands.docs.replaced", **upload_details(actor, each)) for each in replaced]
