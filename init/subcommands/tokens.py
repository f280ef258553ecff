"""`kith tokens` lists, creates and revokes a group's API tokens."""

import sys
from argparse import Namespace

import orjson

from bot.core.clock import system_clock
from bot.core.transcript import one_line
from bot.platforms.terminal.platform import printable
from bot.web.api.tokens import describe
from init.environment import Environment
from init.subcommands.group_option import find_group
from locales import Catalog, Refusal, SetupError, Texts
from repositories.db.database import storable
from repositories.groups.api_tokens import ApiToken, ApiTokenRepository
from repositories.storage import open_storage


async def main(arguments: Namespace, environment: Environment, catalog: Catalog) -> int:
    if arguments.read_only and not arguments.create:
        raise SetupError("cli.tokens.read_only_alone")
    async with open_storage(environment.data_dir, environment.postgres_url) as storage:
        if not (group := await find_group(storage, arguments.group)):
            raise SetupError("operator.group.unknown", name=arguments.group)
        tokens = storage.group(group.id).api_tokens
        if arguments.revoke and not await tokens.revoke(arguments.revoke):
            raise Refusal("api.errors.no_such_token")
        await (_create if arguments.create else _list)(tokens, arguments, catalog.operator)
    return 0


async def _create(tokens: ApiTokenRepository, arguments: Namespace, texts: Texts) -> None:
    token, secret = await tokens.issue(one_line(storable(arguments.create)), arguments.read_only, system_clock())
    if arguments.json:
        print(orjson.dumps(_fields(token) | {"token": secret}).decode())
        return
    print(texts("cli.tokens.created", id=token.id), file=sys.stderr)
    print(secret)


async def _list(tokens: ApiTokenRepository, arguments: Namespace, texts: Texts) -> None:
    found = [_fields(each) for each in await tokens.all()]
    lines = [texts("cli.tokens.reader" if each["read_only"] else "cli.tokens.writer", **each) for each in found]
    print(orjson.dumps(found).decode() if arguments.json else printable("\n".join(lines) or texts("cli.tokens.none")))


def _fields(token: ApiToken) -> dict[str, object]:
    return describe(token).model_dump(mode="json")
