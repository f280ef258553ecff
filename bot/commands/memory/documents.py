"""`/docs` adds, lists, approves and removes the files that the bot can quote from."""

from collections.abc import Iterable, Mapping
from typing import Annotated

from bot.commands.admin.audience import compare_with_others, listed
from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import Autocomplete, OptionSuggestion, command
from bot.core.prompt import clip
from bot.core.transcript import one_line
from bot.core.uploads import Upload
from bot.services.documents import SAMPLE_TOKENS, may_remove, upload_details, visible_documents
from repositories.memory.documents import Document
from repositories.records import Role


def _matching(documents: Iterable[Document], typed: str) -> list[OptionSuggestion]:
    labelled = (OptionSuggestion(each.id, f"{each.name} ({each.id})") for each in documents)
    return [each for each in labelled if typed.casefold() in each.label.casefold()]


async def _removable(call: Call, typed: Mapping[str, str]) -> list[OptionSuggestion]:
    return _matching((each for each in await _shown(call) if may_remove(call.actor, each)), typed["id"])


async def _pending(call: Call, typed: Mapping[str, str]) -> list[OptionSuggestion]:
    return _matching((each for each in await _shown(call) if each.is_pending), typed["id"])


@command("docs add")
async def add(call: Call, file: Upload) -> Reply:
    lines, here = [await call.services.documents.add(call.actor, file)], call.room.conversation
    # Admins set the bot up in a channel of their own, from where the rules would reach no member.
    is_limited = call.role >= Role.ADMIN and here.reach == "permitted"
    if is_limited and (missed := (await compare_with_others(call, here)).not_shown_in):
        lines.append(call.texts("commands.docs.add.not_in", names=listed([each.name for each in missed], call.texts)))
    return Reply("\n".join(lines))


@command("docs list")
async def list_documents(call: Call) -> Reply:
    lines, documents = [], await _shown(call)
    for each in documents:
        lines.append(
            call.texts("commands.docs.list.line", id=each.id, name=each.name, **upload_details(call.actor, each))
        )
        if each.is_pending:
            opening = one_line(clip(await call.room.store.documents.opening(each), SAMPLE_TOKENS))
            rivals = [other for other in documents if not other.is_pending and other.has_name(each.name)]
            lines.append(call.texts("commands.docs.list.pending", opening=opening))
            lines += [call.texts("commands.docs.list.would_replace", id=other.id) for other in rivals]
    return Reply("\n".join(lines) or call.texts("commands.docs.list.none"))


@command("docs approve", role=Role.ADMIN)
async def approve(call: Call, id: Annotated[str, Autocomplete(_pending)]) -> Reply:
    return Reply(await call.services.documents.approve(call.actor, await call.audience(), id))


@command("docs remove")
async def remove(call: Call, id: Annotated[str, Autocomplete(_removable)]) -> Reply:
    return Reply(await call.services.documents.remove(call.actor, await call.audience(), id))


async def _shown(call: Call) -> list[Document]:
    return await visible_documents(call.actor, await call.audience())


COMMANDS = (add, list_documents, approve, remove)
