"""`kith recall` searches a group's messages with the ranking that the bot itself uses."""

import asyncio
import io
import re
import sys
from argparse import Namespace
from collections.abc import Iterable, Sequence
from datetime import UTC, tzinfo

import orjson

from bot.config.chat import zone_of
from bot.config.setting import Settings
from bot.core.clock import system_clock, to_datetime
from bot.memory.recall.service import RecallRequest
from bot.memory.reindexing import follow_language
from init.environment import Environment
from init.subcommands.group_option import find_group
from init.wiring.recall import open_recall
from locales import Catalog, SetupError, Texts
from repositories.audience.predicate import OPERATOR
from repositories.records import Message
from repositories.storage import open_storage

MOST_RESULTS = 1000
CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")  # a terminal would obey them


async def main(arguments: Namespace, environment: Environment, catalog: Catalog) -> int:
    if not 1 <= arguments.limit <= MOST_RESULTS:
        raise SetupError("recall.operator.bad_limit", most=MOST_RESULTS)
    async with (
        open_storage(environment.data_dir, environment.postgres_url) as storage,
        open_recall(environment) as recall,
    ):
        if not (group := await find_group(storage, arguments.group)):
            raise SetupError("recall.operator.no_group", name=arguments.group)
        store = storage.group(group.id)
        zone = zone_of(Settings(await store.settings.all()))
        await asyncio.gather(store.index.catch_up(), recall.load_vectors(store))
        await follow_language(store)
        is_batch = arguments.query == "-"
        for query in _lines_of_input() if is_batch else [arguments.query]:
            found = await recall.search(store, OPERATOR, RecallRequest(query, system_clock(), zone), arguments.limit)
            separator = "\t" if is_batch else "\n"
            print(
                _as_json(found) if arguments.json else separator.join(_as_text(found, zone, catalog.operator)),
                flush=True,
            )
    return 0


def _lines_of_input() -> Iterable[str]:
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(encoding="utf-8", errors="replace")
    return sys.stdin


def _as_json(messages: Sequence[Message]) -> str:
    results = [
        {
            "id": each.platform_id,
            "author": each.author.name,
            "text": each.text,
            "sent_at": to_datetime(each.sent_at, UTC),
        }
        for each in messages
    ]
    return orjson.dumps(results, option=orjson.OPT_UTC_Z).decode()


def _as_text(messages: Sequence[Message], zone: tzinfo, texts: Texts) -> list[str]:
    lines = [
        texts("recall.operator.line", moment=to_datetime(each.sent_at, zone), author=each.author.name, text=each.text)
        for each in messages
    ]
    return [CONTROL_CHARACTERS.sub(" ", line) for line in lines] or [texts("recall.operator.nothing")]
