"""`kith names` lists the imported names that belong to no member yet, or links one to a member."""

from argparse import Namespace
from datetime import UTC

from bot.core.clock import system_clock
from bot.memory.erasure import DataEraser
from bot.memory.name_linking import apply_name_link, describe, display_name, plan_name_link
from bot.platforms.terminal.platform import printable
from init.environment import Environment
from init.subcommands.group_option import find_group
from locales import Catalog, SetupError, Texts
from repositories.groups.identities import NAME_ONLY, IdentityRepository
from repositories.storage import open_storage


async def main(arguments: Namespace, environment: Environment, catalog: Catalog) -> int:
    texts = catalog.operator
    async with open_storage(environment.data_dir, environment.postgres_url) as storage:
        if not (group := await find_group(storage, arguments.group)):
            raise SetupError("operator.group.unknown", name=arguments.group)
        store = storage.group(group.id)
        if not arguments.tie:
            print(printable(await _listing(store.identities, texts)))
            return 0
        name_link = await plan_name_link(store.identities, *arguments.tie)
        if not arguments.yes:
            print(printable(name_link.preview(texts, UTC)), texts("cli.names.confirm"), sep="\n")
            return 0
        await apply_name_link(DataEraser(storage), group.id, name_link, system_clock())
        await store.index.catch_up()
        print(printable(name_link.receipt(texts)))
    return 0


async def _listing(identities: IdentityRepository, texts: Texts) -> str:
    if not (names := [describe(each, texts, UTC) for each in await identities.unlinked_authors()]):
        return texts("commands.names.list.none")
    members = [
        texts("cli.names.member", name=display_name(each, texts), id=each.id)
        for each in await identities.people()
        if not each.id.startswith(NAME_ONLY)
    ]
    return "\n".join([*names, texts("cli.names.members"), *members] if members else names)
