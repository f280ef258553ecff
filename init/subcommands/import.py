"""`kith import`"""  # noqa: N999

import base64
import contextlib
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC
from pathlib import Path
from typing import Any

import orjson
from rich.console import Console
from rich.progress import Progress

from bot.chat.rooms import own_group_id
from bot.core.clock import system_clock, to_datetime
from bot.core.log import Log
from bot.memory.recall.service import Recall
from bot.platforms.terminal.platform import printable
from bot.providers.errors import ModelError
from bot.transfer.checking import CheckedFile, check_file
from bot.transfer.importing import Imported, Importer
from bot.transfer.reader import Remark
from init.environment import Environment
from init.groups import find_group
from init.recall import open_recall
from locales import Catalog, Refusal, SetupError, Texts
from repositories.groups import Group, new_group_id
from repositories.records import SELF_ID, AuthorKind, Member
from repositories.storage import GroupStore, Storage, open_storage

log = Log(__name__)
AUTHORS_SHOWN = 10


async def main(arguments: Namespace, environment: Environment, catalog: Catalog) -> int:
    texts, console = catalog.default, Console(stderr=True)
    progress = Progress(console=console, transient=True, disable=not console.is_terminal)
    with progress, _checked(arguments.file, progress, texts) as file:
        async with open_storage(environment.data_dir) as storage, open_recall(environment) as recall:
            group = await find_group(storage, arguments.group) or await _new_group(storage, arguments.group, file)
            store = storage.group(group.id)
            if not arguments.dry_run:
                await store.profile.ensure(group.name, group.home_id, system_clock())
            task = progress.add_task(texts("transfer.progress.storing"), total=file.contents.messages)
            importer = Importer(
                store,
                restricted=arguments.restricted,
                dry_run=arguments.dry_run,
                aliases=_own_account(environment),
                advance=lambda count: progress.advance(task, count),
            )
            imported = await importer.run(file)
            remarks = [*imported.remarks, *_out_of_reach(storage, group, file)]
            if not arguments.dry_run:
                remarks += await _embed(recall, store, progress, texts)
    report = _report(file, replace(imported, remarks=remarks), group, arguments.dry_run, texts)
    print(orjson.dumps(report).decode() if arguments.json else printable(_summary(report, texts)))
    return 0


@contextlib.contextmanager
def _checked(path: Path, progress: Progress, texts: Texts) -> Iterator[CheckedFile]:
    with contextlib.ExitStack() as opened:
        try:
            file = opened.enter_context(progress.open(path, "rb", description=texts("transfer.progress.checking")))
            checked = opened.enter_context(check_file(file, texts, system_clock()))
        except OSError as error:
            raise SetupError("transfer.unreadable", path=path, cause=error.strerror or error) from error
        except Refusal as refusal:
            raise SetupError("transfer.refused", path=path, cause=refusal.explain(texts)) from refusal
        yield checked


async def _new_group(storage: Storage, name: str, file: CheckedFile) -> Group:
    """Named after the file's server, it is the group that the bot will give that server when it arrives there."""
    home = next((place.home for place in file.places), None)
    if home and home.name.casefold() == name.casefold() and not await storage.group(own_group_id(home)).profile.get():
        return Group(own_group_id(home), name, home.id)
    return Group(new_group_id(), name, home.id if home else None)


async def _embed(recall: Recall, store: GroupStore, progress: Progress, texts: Texts) -> list[Remark]:
    """The messages are in by now, so a model that fails is only worth a warning."""
    if recall.semantic:
        task, done = progress.add_task(texts("transfer.progress.embedding", count=0), total=None), 0
        try:
            while count := await recall.semantic.embed_batch(store):
                progress.update(task, description=texts("transfer.progress.embedding", count=(done := done + count)))
        except ModelError as error:
            log.warning("import_not_embedded", cause=error.detail)
            return [Remark("not_embedded", {})]
    return []


def _out_of_reach(storage: Storage, group: Group, file: CheckedFile) -> list[Remark]:
    """An import maps nothing, so it may land in a group that the live bot does not look at."""
    if storage.directory.conversations(group.id):
        return []
    return [Remark("apart", {"home": place.home.name}) for place in file.places if own_group_id(place.home) != group.id]


def _own_account(environment: Environment) -> dict[str, Member]:
    """So that what the bot wrote stays its own. A Discord token begins with its account's id, in Base64."""
    token = environment.discord_token.get_secret_value().removeprefix("Bot ") if environment.discord_token else ""
    with contextlib.suppress(ValueError):
        account = int(base64.urlsafe_b64decode(token.partition(".")[0] + "=="))
        return {f"discord:{account}": Member(SELF_ID, environment.bot_name, AuthorKind.SELF)}
    return {}


def _report(file: CheckedFile, imported: Imported, group: Group, is_dry_run: bool, texts: Texts) -> dict[str, Any]:
    contents = file.contents
    return {
        "format": file.format,
        "messages": contents.messages,
        "authors": contents.authors,
        "first": _iso(contents.first),
        "last": _iso(contents.last),
        "facts": 0,
        "personas": [],
        "lore": 0,
        "warnings": [remark.explain(texts) for remark in imported.remarks],
        "added": imported.added,
        "dry_run": is_dry_run,
        "group": {"id": group.id, "name": group.name},
        "conversations": [
            {
                "id": place.id,
                "name": place.name,
                "open": is_open,
                "reason": texts(f"transfer.visibility.reason.{reason}"),
            }
            for place, is_open, reason in imported.conversations
        ],
    }


def _iso(milliseconds: int | None) -> str | None:
    return None if milliseconds is None else to_datetime(milliseconds, UTC).isoformat(timespec="milliseconds")


def _summary(report: dict[str, Any], texts: Texts) -> str:
    values = report | {"format": texts(f"transfer.format.{report['format']}"), "group": report["group"]["name"]}
    lines = [texts("transfer.summary.dry_run" if report["dry_run"] else "transfer.summary.done", **values)]
    if authors := [f"{name} ({count})" for name, count in report["authors"].items()]:
        shown = ", ".join(authors[:AUTHORS_SHOWN] + ["…"] * (len(authors) > AUTHORS_SHOWN))
        lines += [texts("transfer.summary.span", **values), texts("transfer.summary.authors", authors=shown)]
    for each in report["conversations"]:
        lines.append(texts("transfer.visibility.open" if each["open"] else "transfer.visibility.restricted", **each))
    return "\n".join([*lines, *(texts("transfer.summary.warning", warning=each) for each in report["warnings"])])
