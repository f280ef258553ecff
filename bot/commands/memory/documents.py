"""/docs"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated

from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import Autocomplete, OptionSuggestion, command
from bot.config.documents import DOCUMENT_LIMIT
from bot.core.clock import to_datetime
from bot.core.prompt import clip
from bot.core.transcript import one_line, plain_name
from bot.core.uploads import Upload
from bot.memory.documents.uploader import DocumentSubmission, needs_approval
from locales import Refusal
from repositories.memory.documents import Document, DocumentRejection
from repositories.records import Role

SAMPLE_TOKENS = 30


def _matching(documents: Iterable[Document], typed: str) -> list[OptionSuggestion]:
    labelled = (OptionSuggestion(each.id, f"{each.name} ({each.id})") for each in documents)
    return [each for each in labelled if typed.casefold() in each.label.casefold()]


async def _removable(call: Call, typed: Mapping[str, str]) -> list[OptionSuggestion]:
    return _matching((each for each in await _shown(call) if _may_remove(call, each)), typed["id"])


async def _pending(call: Call, typed: Mapping[str, str]) -> list[OptionSuggestion]:
    return _matching((each for each in await _shown(call) if each.is_pending), typed["id"])


@command("docs add")
async def add(call: Call, file: Upload) -> Reply:
    room, texts, is_admin = call.room, call.texts, call.role >= Role.ADMIN
    is_pending = not is_admin and await needs_approval(room.store, room.conversation)
    submission = DocumentSubmission(file, call.caller.member, room.id, call.caller.at, is_admin, is_pending)
    added, parsed = await call.services.uploader.add(room.store.documents, submission, room.settings[DOCUMENT_LIMIT])
    document = added.document
    lines = [
        texts("commands.docs.add.done", name=document.name, id=document.id, passages=document.passages),
        *_replacements(call, added.replaced),
        texts(f"commands.docs.add.{'pending' if is_pending else room.conversation.reach}", id=document.id),
    ]
    if parsed.blank_pages:
        lines.append(texts("commands.docs.add.blank_pages", count=parsed.blank_pages))
    if encoding := parsed.guessed_encoding:
        words = [word for passage in parsed.passages for word in passage.text.split() if not word.isascii()]
        sample = one_line(clip(" ".join(words), SAMPLE_TOKENS))
        lines.append(texts("commands.docs.add.guessed", encoding=encoding, sample=sample))
    return Reply("\n".join(lines))


@command("docs list")
async def list_documents(call: Call) -> Reply:
    lines, documents = [], await _shown(call)
    for each in documents:
        lines.append(call.texts("commands.docs.list.line", id=each.id, name=each.name, **_credit(call, each)))
        if each.is_pending:
            opening = one_line(clip(await call.room.store.documents.opening(each), SAMPLE_TOKENS))
            rivals = [other for other in documents if not other.is_pending and other.has_name(each.name)]
            lines.append(call.texts("commands.docs.list.pending", opening=opening))
            lines += [call.texts("commands.docs.list.would_replace", id=other.id) for other in rivals]
    return Reply("\n".join(lines) or call.texts("commands.docs.list.none"))


@command("docs approve", role=Role.ADMIN)
async def approve(call: Call, id: Annotated[str, Autocomplete(_pending)]) -> Reply:
    document, most = (
        _pick([each for each in await _shown(call) if each.is_pending], id),
        call.room.settings[DOCUMENT_LIMIT],
    )
    if isinstance(added := await call.room.store.documents.approve(document, most), DocumentRejection):
        raise Refusal(f"documents.refused.{added}", most=most)
    done = call.texts("commands.docs.approve.done", name=document.name)
    return Reply("\n".join([done, *_replacements(call, added.replaced)]))


@command("docs remove")
async def remove(call: Call, id: Annotated[str, Autocomplete(_removable)]) -> Reply:
    if not _may_remove(call, document := _pick(await _shown(call), id)):
        raise Refusal("commands.docs.remove.not_yours")
    await call.room.store.documents.remove(document.id)
    return Reply(call.texts("commands.docs.remove.done", name=document.name))


async def _shown(call: Call) -> list[Document]:
    """One that waits for approval shows to its uploader and to admins."""
    documents = await call.room.store.documents.shown_to(await call.audience())
    return [each for each in documents if not each.is_pending or _may_remove(call, each)]


def _pick(documents: Sequence[Document], id_or_name: str) -> Document:
    found = [each for each in documents if each.id == id_or_name.casefold() or each.has_name(id_or_name)]
    if len(found) != 1:
        raise Refusal("commands.docs.remove.ambiguous" if found else "commands.docs.remove.unknown")
    return found[0]


def _may_remove(call: Call, document: Document) -> bool:
    return call.role >= Role.ADMIN or document.uploader.id == call.caller.member.id


def _replacements(call: Call, replaced: Sequence[Document]) -> list[str]:
    return [call.texts("commands.docs.replaced", **_credit(call, each)) for each in replaced]


def _credit(call: Call, document: Document) -> dict[str, object]:
    return {"uploader": plain_name(document.uploader.name), "date": to_datetime(document.added_at, call.room.zone)}
