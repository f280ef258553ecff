"""`kith groups` lists groups and unmapped chats, maps and unmaps a chat, or purges a group."""

from argparse import Namespace

import orjson

from bot.chat.rooms import own_group_id
from bot.core.clock import system_clock
from bot.core.messages import ChatWorkspace
from bot.core.transcript import one_line
from bot.memory.erasure import DataEraser
from bot.platforms.terminal.platform import printable
from bot.platforms.terminal.session import terminal_channel
from bot.services.owner_linking import OwnerLinkService
from init.environment import Environment
from init.subcommands.group_option import find_group
from locales import Catalog, SetupError, Texts
from repositories.groups.group import new_group_id
from repositories.installation.unmapped_chats import UnmappedChat
from repositories.storage import Storage, open_storage


async def main(arguments: Namespace, environment: Environment, catalog: Catalog) -> int:
    if arguments.group and not arguments.map:
        raise SetupError("platforms.chats.group_alone")
    async with open_storage(environment.data_dir, environment.postgres_url) as storage:
        if arguments.map:
            await _map(storage, await _unmapped_chat(storage, arguments.map), arguments.group)
        if arguments.unmap:
            await _unmap(storage, arguments.unmap)
        if arguments.purge:
            await _purge(storage, arguments.purge, arguments.yes)
        await (_list_unmapped if arguments.unmapped else _list)(storage, arguments.json, catalog.operator)
    return 0


async def _unmapped_chat(storage: Storage, id_or_name: str) -> UnmappedChat:
    """Find the chat by id, or else by a unique name. The id comes first, since anyone can give a chat any name."""
    chats = await storage.unmapped_chats.unmapped()
    matches = [chat for chat in chats if chat.id == id_or_name] or [
        chat for chat in chats if chat.name.casefold() == id_or_name.casefold()
    ]
    if not matches:
        raise SetupError("platforms.chats.unknown", name=id_or_name)
    if len(matches) > 1:
        raise SetupError("platforms.chats.ambiguous", name=id_or_name, ids=", ".join(chat.id for chat in matches))
    return matches[0]


async def _map(storage: Storage, chat: UnmappedChat, group_name: str | None) -> None:
    now, workspace = system_clock(), ChatWorkspace(chat.id, chat.name)
    if not (group := await find_group(storage, group_name) if group_name else None):
        group_id = new_group_id() if group_name else own_group_id(workspace)
        group = await storage.group(group_id).profile.ensure(group_name or chat.name, workspace.id, now)
    await OwnerLinkService(storage).assign(chat.id, group, now)


async def _unmap(storage: Storage, conversation_id: str) -> None:
    if not storage.directory.mapping(conversation_id):
        raise SetupError("platforms.chats.not_mapped", name=conversation_id)
    await storage.directory.unlink(conversation_id)


async def _list_unmapped(storage: Storage, as_json: bool, texts: Texts) -> None:
    chats = await storage.unmapped_chats.unmapped()
    if as_json:
        print(orjson.dumps([{"id": chat.id, "name": chat.name, "direct": chat.is_direct} for chat in chats]).decode())
        return
    for chat in chats:
        kind = texts("platforms.chats.direct" if chat.is_direct else "platforms.chats.shared")
        print(printable(texts("platforms.chats.line", id=chat.id, name=one_line(chat.name), kind=kind)))
    if not chats:
        print(texts("platforms.chats.none"))


async def _purge(storage: Storage, id_or_name: str, is_confirmed: bool) -> None:
    if not (group := await find_group(storage, id_or_name)):
        raise SetupError("operator.group.unknown", name=id_or_name)
    if not is_confirmed:
        raise SetupError("operator.group.confirm_purge", name=group.name)
    await storage.directory.unlink(terminal_channel(group.id, group.name).id)
    await DataEraser(storage).purge(group.id, system_clock())


async def _list(storage: Storage, as_json: bool, texts: Texts) -> None:
    groups = await storage.directory.groups()
    rows = [
        {
            "id": group.id,
            "name": group.name,
            "archived": group.is_archived,
            "conversations": storage.directory.conversations(group.id),
        }
        for group in groups
    ]
    if as_json:
        print(orjson.dumps(rows).decode())
        return
    for group in groups:
        count = len(storage.directory.conversations(group.id))
        key = "operator.group.archived_line" if group.is_archived else "operator.group.line"
        print(printable(texts(key, id=group.id, name=group.name, count=count)))
    if not rows:
        print(texts("operator.group.none"))
