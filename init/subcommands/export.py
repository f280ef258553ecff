"""`kith export` writes one group's archive, or one conversation as a SillyTavern chat."""

from argparse import Namespace
from functools import partial

import orjson
from rich.console import Console
from rich.progress import Progress

from bot.core.clock import system_clock
from bot.platforms.terminal.platform import printable
from bot.transfer.archive.exporter import ArchiveExporter
from bot.transfer.sillytavern_chat.exporter import SillyTavernChatExporter
from bot.transfer.snapshots import export_atomically
from init.environment import Environment
from init.subcommands.chat_export import chosen_conversation
from init.subcommands.group_option import find_group
from locales import Catalog, SetupError
from repositories.storage import open_storage
from repositories.transfer.archive.selection import ArchiveSelection
from repositories.transfer.archive.table import EVERYTHING, ArchiveSection


async def main(arguments: Namespace, environment: Environment, catalog: Catalog) -> int:
    texts, console, path = catalog.operator, Console(stderr=True), arguments.file.resolve()
    if path.exists() and not path.is_file():
        raise SetupError("transfer.not_a_file", path=path)
    parts = frozenset({ArchiveSection(arguments.only)}) if arguments.only else EVERYTHING
    async with open_storage(environment.data_dir, environment.postgres_url) as storage:
        if not (group := await find_group(storage, arguments.group)):
            raise SetupError("transfer.no_group", name=arguments.group)
        if arguments.member and group.id not in await storage.directory.groups_of(arguments.member):
            raise SetupError("transfer.no_member", name=arguments.member)
        chat = await chosen_conversation(store := storage.group(group.id), arguments)
        columns = "{task.description} {task.completed}"
        with Progress(columns, console=console, transient=True, disable=not console.is_terminal) as progress:
            task = progress.add_task(texts("transfer.progress.exporting"))
            advance = partial(progress.advance, task)
            archive = ArchiveExporter(
                store, group, ArchiveSelection(parts, member_id=arguments.member), on_progress=advance
            )
            exporter = (
                SillyTavernChatExporter(store, chat.id, environment.bot_name, on_progress=advance) if chat else archive
            )
            try:
                written = await export_atomically(exporter, path, system_clock())
            except OSError as error:
                raise SetupError("transfer.unwritable", path=path, cause=error.strerror or error) from error
    counts = written.counts
    report = {
        "file": str(path),
        "group": {"id": group.id, "name": group.name},
        "tables": counts,
        "left_out": written.left_out,
    }
    done = texts("transfer.exported", group=group.name, path=path, lines=sum(counts.values()))
    if chat:
        done = texts("sillytavern_chat.exported", conversation=chat.name, path=path, **counts)
    print(
        orjson.dumps(report).decode()
        if arguments.json
        else printable("\n".join([done, *written.explain_left_out(texts)]))
    )
    return 0
