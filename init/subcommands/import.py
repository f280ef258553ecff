"""`kith import`"""  # noqa: N999

import base64
import contextlib
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import orjson
from rich.console import Console
from rich.progress import Progress

from bot.chat.rooms import own_group_id
from bot.commands.vetting import vets
from bot.config.chat import zone_of
from bot.config.registry import built_in_settings
from bot.config.setting import Settings
from bot.core.clock import system_clock
from bot.core.log import Log
from bot.memory.recall.service import Recall
from bot.platforms.terminal.platform import printable
from bot.platforms.terminal.session import terminal_place
from bot.plugins.discovery import discover
from bot.plugins.plugin import Plugin
from bot.providers.errors import ModelError
from bot.transfer.checking import CheckedFile, Reading, check_file
from bot.transfer.importing import Importer
from bot.transfer.reader import Remark
from bot.transfer.report import make_report, summarise
from bot.transfer.sillytavern_chat.seating import is_story
from bot.transfer.tomoribot.export import FORMAT as TOMORIBOT
from bot.transfer.tomoribot.export import SHARED
from init.environment import Environment
from init.groups import find_group
from init.recall import open_recall
from locales import Catalog, Refusal, SetupError, Texts
from repositories.groups import Group, new_group_id
from repositories.records import SELF_ID, AuthorKind, Member
from repositories.storage import GroupStore, Storage, open_storage

log = Log(__name__)


async def main(arguments: Namespace, environment: Environment, catalog: Catalog) -> int:
    texts, console = catalog.operator, Console(stderr=True)
    progress = Progress(console=console, transient=True, disable=not console.is_terminal)
    async with (
        open_storage(environment.data_dir, environment.postgres_url) as storage,
        open_recall(environment) as recall,
    ):
        found = await find_group(storage, arguments.group)
        settings = Settings(await storage.group(found.id).settings.all() if found else {})
        member = await _named_member(storage, found, arguments.member)
        reading = replace(_reading(arguments, environment, settings), member=member)
        with progress, _checked(arguments.file, reading, progress, texts) as file:
            if member and file.format != TOMORIBOT:
                raise SetupError("tomoribot.needless_member")
            group = found or await _new_group(storage, arguments.group, file)
            task = progress.add_task(texts("transfer.progress.storing"), total=file.counts.total())
            importer = Importer(
                storage,
                group,
                arguments.restricted,
                arguments.dry_run,
                arguments.replace,
                arguments.map,
                aliases=_own_account(environment),
                advance=lambda count: progress.advance(task, count),
                at_hand=terminal_place(group.id, group.name).id,
            )
            imported = await importer.run(file, system_clock())
            remarks = [*imported.remarks, *_out_of_reach(storage, group, file)]
            if not arguments.dry_run:
                remarks += await _embed(recall, storage.group(group.id), progress, texts)
            report = make_report(file, importer, replace(imported, remarks=remarks), texts)
    lines = [summarise(report, texts), *[texts("transfer.summary.snapshot", **report)] * bool(imported.snapshot)]
    print(orjson.dumps(report).decode() if arguments.json else printable("\n".join(lines)))
    return 0


def _reading(arguments: Namespace, environment: Environment, settings: Settings) -> Reading:
    plugins = [each for each in discover(environment.plugins_folder) if isinstance(each, Plugin)]
    declared = [*(setting for plugin in plugins for setting in plugin.settings), *built_in_settings()]
    return Reading(
        arguments.file.name,
        zone_of(settings),
        arguments.date_order,
        vets(declared),
        persona_name=arguments.name,
        bot_name=environment.bot_name,
    )


async def _named_member(storage: Storage, group: Group | None, member_id: str | None) -> Member | None:
    people = await storage.group(group.id).identities.people() if group and member_id else []
    if not (member := next((each for each in people if each.id == member_id), None)) and member_id:
        raise SetupError("transfer.no_member", name=member_id)
    return member


@contextlib.contextmanager
def _checked(path: Path, reading: Reading, progress: Progress, texts: Texts) -> Iterator[CheckedFile]:
    try:
        with contextlib.ExitStack() as opened:
            description = texts("transfer.progress.checking")
            file = opened.enter_context(progress.open(path, "rb", description=description))
            yield opened.enter_context(check_file(file, texts, system_clock(), reading))
    except OSError as error:
        raise SetupError("transfer.unreadable", path=path, cause=error.strerror or error) from error
    except Refusal as refusal:
        raise SetupError("transfer.refused", path=path, cause=refusal.explain(texts)) from refusal


async def _new_group(storage: Storage, name: str, file: CheckedFile) -> Group:
    """If it can, it gets the id that it had, or that the bot will give the server after which it is named."""
    home = next((place.home for place in file.places.values()), None)
    if file.origin:
        group = replace(file.origin.group, name=name)
    elif home and home.name.casefold() == name.casefold():
        group = Group(own_group_id(home), name, home.id)
    else:
        return Group(new_group_id(), name, home.id if home else None)
    return replace(group, id=new_group_id()) if await storage.group(group.id).profile.get() else group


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
    homes = (place.home for place in file.places.values() if place != SHARED and not is_story(place.id))
    return [Remark("apart", {"home": home.name}) for home in homes if own_group_id(home) != group.id]


def _own_account(environment: Environment) -> dict[str, Member]:
    """So that what the bot wrote stays its own. A Discord token begins with its account's id, in Base64."""
    token = environment.discord_token.get_secret_value().removeprefix("Bot ") if environment.discord_token else ""
    with contextlib.suppress(ValueError):
        account = int(base64.urlsafe_b64decode(token.partition(".")[0] + "=="))
        return {f"discord:{account}": Member(SELF_ID, environment.bot_name, AuthorKind.SELF)}
    return {}
