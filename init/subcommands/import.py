"""`kith import` reads files, or folders of them, into a group."""  # noqa: N999

import contextlib
import os
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import orjson
from rich.console import Console
from rich.progress import Progress

from bot.chat.context.overruns import ModelLimits
from bot.chat.rooms import own_group_id
from bot.config.chat import zone_of
from bot.config.registry import built_in_settings
from bot.config.setting import Setting, Settings
from bot.core.clock import system_clock
from bot.core.log import Log
from bot.memory.recall.service import RecallService
from bot.platforms.terminal.platform import printable
from bot.platforms.terminal.session import terminal_channel
from bot.plugins.plugin import Plugin
from bot.providers.errors import ModelError
from bot.services.import_overruns import overrun_notices
from bot.services.import_validation import row_validators
from bot.transfer.formats import TOMORIBOT, ImportFormat
from bot.transfer.importer import FileImporter
from bot.transfer.local_chats import is_local, rehomed
from bot.transfer.overlap import conversation_ids
from bot.transfer.reader import ImportNotice
from bot.transfer.report import make_report, summarise
from bot.transfer.sillytavern_chat.ids import is_story
from bot.transfer.telegram.ids import group_kind, is_telegram
from bot.transfer.tomoribot.reader import SHARED
from bot.transfer.validation import HEAD_BYTES, ImportOptions, ValidatedImportFile, validate_file
from init.environment import Environment
from init.subcommands.group_option import find_group
from init.wiring.credentials import own_account
from init.wiring.recall import document_search, open_recall
from locales import Catalog, Refusal, SetupError, Texts
from repositories.groups.group import Group, new_group_id
from repositories.records import Member
from repositories.storage import GroupStore, Storage, open_storage

log = Log(__name__)
Report = dict[str, Any]
SUFFIXES = (".json", ".jsonl", ".txt", ".zip")  # of the files that are taken from a folder
FOR_ONE_FILE = ("replace", "map", "member", "name")


async def main(arguments: Namespace, environment: Environment, catalog: Catalog) -> int:
    environment.registry.add_texts(catalog)
    texts, console = catalog.operator, Console(stderr=True)
    paths = _files(arguments.files, environment.registry.import_formats)
    is_single = len(arguments.files) == 1 and not arguments.files[0].is_dir()
    if not is_single and (option := next((each for each in FOR_ONE_FILE if getattr(arguments, each)), None)):
        raise SetupError("transfer.several.one_file_only", option=option)
    async with (
        open_storage(environment.data_dir, environment.postgres_url) as storage,
        open_recall(environment) as recall,
    ):
        command = _ImportCommand(
            arguments=arguments,
            environment=environment,
            texts=texts,
            console=console,
            storage=storage,
            recall=recall,
            declared=_declared_settings(environment),
        )
        if not is_single:
            return await _import_several(command, paths)
        report = await command.import_file(paths[0])
    lines = [summarise(report, texts), *[texts("transfer.summary.snapshot", **report)] * bool(report["snapshot"])]
    print(orjson.dumps(report).decode() if arguments.json else printable("\n".join(lines)))
    return 0


@dataclass(frozen=True)
class _ImportCommand:
    """One run of `kith import`: what its files share, and the import of each."""

    arguments: Namespace
    environment: Environment
    texts: Texts
    console: Console
    storage: Storage
    recall: RecallService
    declared: Sequence[Setting[Any]]

    async def import_file(self, path: Path) -> Report:
        arguments, storage, texts = self.arguments, self.storage, self.texts
        progress = Progress(console=self.console, transient=True, disable=not self.console.is_terminal)
        found = await find_group(storage, arguments.group)
        settings = Settings(await storage.group(found.id).settings.all() if found else {})
        member = await _named_member(storage, found, arguments.member)
        options = replace(
            self._options(path, settings), member=member, group_name=found.name if found else arguments.group
        )
        options = replace(options, conversation_ids=await conversation_ids(storage, found) if found else ())
        with progress, _checked(path, options, progress, texts) as file:
            if member and file.format != TOMORIBOT.name:
                raise SetupError("tomoribot.needless_member")
            group = found or await _new_group(storage, arguments.group, file)
            task = progress.add_task(texts("transfer.progress.storing"), total=file.counts.total())
            importer = FileImporter(
                storage=storage,
                group=group,
                restricted=arguments.restricted,
                dry_run=arguments.dry_run,
                replaces=arguments.replace,
                remapping=arguments.map,
                aliases=own_account(self.environment),
                on_progress=lambda count: progress.advance(task, count),
                current_conversation_id=terminal_channel(group.id, group.name).id,
            )
            imported = await importer.run(file, system_clock())
            notices = [*imported.notices, *_separate_group_notices(storage, group, file)]
            notices += overrun_notices(file, settings, ModelLimits(self.environment.llm_context_tokens))
            if not arguments.dry_run:
                notices += await _embed(self.recall, storage.group(group.id), progress, texts)
            return make_report(file, importer, replace(imported, notices=notices), texts)

    def _options(self, path: Path, settings: Settings) -> ImportOptions:
        return ImportOptions(
            path.name,
            zone_of(settings),
            self.arguments.date_order,
            row_validators(self.declared),
            persona_name=self.arguments.name,
            bot_name=self.environment.bot_name,
            formats=self.environment.registry.import_formats,
            own_ids=own_account(self.environment),
        )


async def _import_several(command: _ImportCommand, paths: Sequence[Path]) -> int:
    """Import each file whole or not at all. One that is refused does not hold up the others."""
    texts, reports, failures = command.texts, list[Report](), list[Report]()
    for path in paths:
        name = os.fsencode(path).decode(errors="replace")  # a file's name need not be valid Unicode
        try:
            reports.append({"file": name} | await command.import_file(path))
        except SetupError as error:
            failures.append({"file": name, "error": error.explain(texts).encode(errors="replace").decode()})
            print(printable(failures[-1]["error"]), file=sys.stderr)
        else:
            if not command.arguments.json:
                print(printable(f"{name}\n{summarise(reports[-1], texts)}\n"), flush=True)
    total = _total(reports) | {"files": reports, "failed": failures}
    key = "transfer.several.dry_run" if command.arguments.dry_run else "transfer.several.done"
    counts = {"count": len(reports), "total": len(paths), "messages": total["messages"], "added": total["added"]}
    print(orjson.dumps(total).decode() if command.arguments.json else texts(key, **counts))
    return 1 if failures else 0


def _files(given: Sequence[Path], formats: Sequence[ImportFormat]) -> list[Path]:
    paths = []
    for path in given:
        found = sorted(_exports_in(path, formats)) if path.is_dir() else [path]
        if not found:
            raise SetupError("transfer.several.empty_folder", path=path, suffixes=", ".join(SUFFIXES))
        paths += found
    return list(dict.fromkeys(paths))


def _exports_in(folder: Path, formats: Sequence[ImportFormat]) -> Iterator[Path]:
    """Yield the files to import, without the attachments that an exporter has saved beside them."""
    for root, folders, names in os.walk(folder):
        if main_file := _main_file(Path(root), formats):
            folders.clear()
            yield main_file
            continue
        folders[:] = (each for each in folders if not each.startswith(".") and not each.endswith("_Files"))
        paths = (Path(root, each) for each in names if not each.startswith("."))
        yield from (each for each in paths if each.suffix.lower() in SUFFIXES and each.is_file())


def _main_file(folder: Path, formats: Sequence[ImportFormat]) -> Path | None:
    """Return the file to read, if the folder as a whole is one export."""
    for each in formats:
        for path in (folder / name for name in each.main_files):
            with contextlib.suppress(OSError), path.open("rb") as file:
                if each.reader(ImportOptions()).recognises(file.read(HEAD_BYTES)):
                    return path
    return None


def _total(reports: Sequence[Report]) -> Report:
    """Add up, over all the files, the keys of a single file's report that scripts rely on."""
    formats = {report["format"] for report in reports}
    return {
        "format": formats.pop() if len(formats) == 1 else None,
        **{key: sum(report[key] for report in reports) for key in ("messages", "added", "facts", "lore")},
        **{key: [each for report in reports for each in report[key]] for key in ("personas", "warnings")},
        "authors": dict(sum((Counter(report["authors"]) for report in reports), Counter[str]()).most_common()),
        "first": min((report["first"] for report in reports if report["first"]), default=None),
        "last": max((report["last"] for report in reports if report["last"]), default=None),
    }


def _declared_settings(environment: Environment) -> list[Setting[Any]]:
    plugins = [each for each in environment.plugins if isinstance(each, Plugin)]
    return [*(setting for plugin in plugins for setting in plugin.settings), *built_in_settings()]


async def _named_member(storage: Storage, group: Group | None, member_id: str | None) -> Member | None:
    people = await storage.group(group.id).identities.people() if group and member_id else []
    if not (member := next((each for each in people if each.id == member_id), None)) and member_id:
        raise SetupError("transfer.no_member", name=member_id)
    return member


@contextlib.contextmanager
def _checked(path: Path, options: ImportOptions, progress: Progress, texts: Texts) -> Iterator[ValidatedImportFile]:
    try:
        with contextlib.ExitStack() as exit_stack:
            description = texts("transfer.progress.checking")
            file = exit_stack.enter_context(progress.open(path, "rb", description=description))
            yield exit_stack.enter_context(validate_file(file, texts, system_clock(), options))
    except OSError as error:
        raise SetupError("transfer.unreadable", path=path, cause=error.strerror or error) from error
    except Refusal as refusal:
        raise SetupError("transfer.refused", path=path, cause=refusal.explain(texts)) from refusal


async def _new_group(storage: Storage, name: str, file: ValidatedImportFile) -> Group:
    """Describe the group to create.

    If it can, it gets the id that it had, or that the bot will give the server after which it is named.
    """
    workspace = next((channel.workspace for channel in file.channels.values()), None)
    if file.origin:
        group = replace(file.origin.group, name=name)
    elif workspace and workspace.name.casefold() == name.casefold():
        group = Group(own_group_id(workspace), name, workspace.id)
    else:
        return Group(new_group_id(), name, workspace.id if workspace else None)
    if not await storage.group(group.id).profile.get():
        return group
    group_id, home_id = new_group_id(), group.home_id
    return replace(
        group, id=group_id, home_id=rehomed(home_id, group_id) if home_id and is_local(home_id, group.id) else home_id
    )


async def _embed(recall: RecallService, store: GroupStore, progress: Progress, texts: Texts) -> list[ImportNotice]:
    """Embed the new messages and documents. They are stored by now, so a failure is only worth a warning."""
    if recall.semantic:
        task, done = progress.add_task(texts("transfer.progress.embedding", count=0), total=None), 0
        try:
            while count := await recall.semantic.embed_batch(store):
                progress.update(task, description=texts("transfer.progress.embedding", count=(done := done + count)))
            documents = document_search(recall).semantic
            while documents and await documents.embed_batch(store):
                pass
        except ModelError as error:
            log.warning("import_not_embedded", cause=error.detail)
            return [ImportNotice("not_embedded", {})]
    return []


def _separate_group_notices(storage: Storage, group: Group, file: ValidatedImportFile) -> list[ImportNotice]:
    """Warn if the import went to a group that the live bot does not use. An import maps nothing."""
    if storage.directory.conversations(group.id):
        return []
    if any(group_kind(each) for each in file.channels):  # a Telegram chat gets no group by itself
        return [ImportNotice("telegram.not_enabled", {"group": group.name})]
    workspaces = (
        channel.workspace for channel in file.channels.values() if channel != SHARED and not is_story(channel.id)
    )
    return [
        ImportNotice("apart", {"home": workspace.name})
        for workspace in dict.fromkeys(workspaces)
        if own_group_id(workspace) != group.id and not is_telegram(workspace.id)
    ]
