"""`kith groups`"""

from argparse import Namespace

import orjson

from bot.core.clock import system_clock
from bot.memory.erasure import Eraser
from bot.platforms.terminal.platform import printable
from bot.platforms.terminal.session import terminal_place
from init.environment import Environment
from init.groups import find_group
from locales import Catalog, SetupError, Texts
from repositories.storage import Storage, open_storage


async def main(arguments: Namespace, environment: Environment, catalog: Catalog) -> int:
    async with open_storage(environment.data_dir) as storage:
        if arguments.purge:
            await _purge(storage, arguments.purge, arguments.yes)
        await _list(storage, arguments.json, catalog.default)
    return 0


async def _purge(storage: Storage, id_or_name: str, is_confirmed: bool) -> None:
    if not (group := await find_group(storage, id_or_name)):
        raise SetupError("operator.group.unknown", name=id_or_name)
    if not is_confirmed:
        raise SetupError("operator.group.confirm_purge", name=group.name)
    await storage.directory.unlink(terminal_place(group.id, group.name).id)
    await Eraser(storage).purge(group.id, system_clock())


async def _list(storage: Storage, as_json: bool, texts: Texts) -> None:
    rows = [
        {
            "id": group.id,
            "name": group.name,
            "archived": group.is_archived,
            "conversations": storage.directory.conversations(group.id),
        }
        for group in await storage.directory.groups()
    ]
    if as_json:
        print(orjson.dumps(rows).decode())
        return
    for group in await storage.directory.groups():
        count = len(storage.directory.conversations(group.id))
        key = "operator.group.archived_line" if group.is_archived else "operator.group.line"
        print(printable(texts(key, id=group.id, name=group.name, count=count)))
    if not rows:
        print(texts("operator.group.none"))
