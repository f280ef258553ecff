"""The time that the dashboard's History pages take, over HTTP, in one large group of generated chat.

The owner sees all ten channels. The admin sees three, and a fourth that was declared open after all its messages.
"""

import asyncio
import contextlib
import shutil
import statistics
import tempfile
import time
from argparse import ArgumentParser
from collections import Counter
from dataclasses import replace
from pathlib import Path

import aiohttp

from benchmarks.recall.chatter import CONVERSATIONS, SPAN, START, Chatter
from benchmarks.recall.scale import GROUP, build
from repositories.audience.predicate import AccessLevel
from repositories.db.engines import DATABASE_FILE
from repositories.db.move import move_database
from repositories.records import Member, Role
from repositories.search.word_lists import STOP_WORDS
from tests.support.api import OWNER_TOKEN, ApiClient
from tests.support.dashboard import Tab
from tests.support.world import World

REPEATS, SAMPLE = 5, 5000


def queries() -> dict[str, dict[str, str]]:
    sample = list(Chatter(seed=1).messages(SAMPLE))
    words = Counter(word for each in sample for word in each.text[:-1].split()).most_common()
    common, second, *_, rare = (word for word, _ in words if word not in STOP_WORDS)
    busiest, *_, quietest = (name for name, _ in Counter(each.author.name for each in sample).most_common())
    old = f"{START + SPAN // 50}_0"
    return {
        "First page, with the chart and the people": {},
        "The commonest word": {"q": common},
        "A rare word": {"q": rare},
        "A phrase of two common words": {"q": f'"{common} {second}"'},
        "A phrase of stop words that nobody said": {"q": '"to be or not to be"'},
        "The busiest person": {"person": busiest},
        "A quiet person": {"person": quietest},
        "A word, a person and a channel": {"q": common, "person": busiest, "conversation": CONVERSATIONS[0]},
        "A month four years ago": {"from": "2021-03-01", "to": "2021-03-31"},
        "A page near the end": {"before": old},
        "The same, of the commonest word": {"q": common, "before": old},
        "An old hit in its conversation": {"in": CONVERSATIONS[0], "at": old},
        "A month's summary page": {"summary": "1", "from": "2021-03-01", "to": "2021-03-31"},
    }


async def admins_link(world: World) -> str:
    """Close most channels, and sign in someone whose direct chat belongs to the group."""
    store, chat = world.storage.group(GROUP), world.discord.dm(world.ada)
    for conversation in await store.conversations.all():
        if conversation.id in CONVERSATIONS[3:]:
            await store.conversations.save(replace(conversation, access=AccessLevel.PRIVATE))
    await store.conversations.declare(CONVERSATIONS[3], True)
    await world.storage.directory.map(f"discord:{chat.id}", await store.profile.get(), world.clock())
    await world.say(world.ada, "Hello", chat)
    room = await world.bot.services.rooms.find(f"discord:{chat.id}")
    return world.bot.services.login_links.link_for_admin(room, Member(f"discord:{world.ada.id}", "Ada"), Role.ADMIN)


async def timed(tab: Tab, query: dict[str, str]) -> str:
    """The median of the time and of this process's CPU, in milliseconds."""
    wall, cpu = [], []
    for _ in range(REPEATS):
        started, cpu_before = time.perf_counter(), time.process_time()
        page = await tab.open("history", **query)
        wall.append(1000 * (time.perf_counter() - started))
        cpu.append(1000 * (time.process_time() - cpu_before))
        assert b'id="messages"' in page.body or b'id="summary"' in page.body, page.text
    return f"{statistics.median(wall):.0f} ({statistics.median(cpu):.0f})"


async def measure(folder: Path, database_url: str) -> None:
    world = World(folder)
    async with contextlib.AsyncExitStack() as opened:
        for fake in (world.discord, world.model):
            await fake.start()
            opened.push_async_callback(fake.runner.cleanup)
        jars = [aiohttp.CookieJar(unsafe=True) for _ in range(2)]
        browsers = [await opened.enter_async_context(aiohttp.ClientSession(cookie_jar=jar)) for jar in jars]
        address = ApiClient.of_the_owner(world, browsers[0]).address
        await world.start(DATABASE_URL=database_url)
        opened.push_async_callback(world.kill)
        owner, admin = (Tab(each, address, GROUP) for each in browsers)
        await owner.sign_in(OWNER_TOKEN)
        await admin.enter(await admins_link(world))
        print("| Page | Owner, ms (CPU) | Admin, ms (CPU) |\n| --- | --- | --- |")
        for name, query in queries().items():
            print(f"| {name} | {await timed(owner, query)} | {await timed(admin, query)} |", flush=True)


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks.history", description=__doc__)
    parser.add_argument("messages", type=int)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="build the database here, or use the one there")
    parser.add_argument("--postgres", default="", metavar="URL", help="measure a copy in this empty database")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        source, copy = arguments.keep or Path(temporary, "source"), Path(temporary, "copy")
        if not (source / DATABASE_FILE).exists():
            asyncio.run(build(source, arguments.messages, with_vectors=False))
        copy.mkdir()
        shutil.copy(source / DATABASE_FILE, copy)
        if arguments.postgres:
            asyncio.run(move_database(copy, None, arguments.postgres))
        asyncio.run(measure(copy, arguments.postgres))


if __name__ == "__main__":
    main()
