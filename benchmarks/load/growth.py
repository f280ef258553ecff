"""What changes as a group's past, or the number of groups, grows."""

import asyncio
from dataclasses import replace

from benchmarks.load.bench import Bench
from benchmarks.load.costs import INDEXING_SECONDS, Figures, latency
from benchmarks.recall.chatter import Chatter
from benchmarks.recall.groups import append
from repositories.records import IMPORTED, AdmissionVerdict, Disposition
from repositories.storage import open_storage

AT_ONCE = 100  # groups
FROM_A_FILE = AdmissionVerdict(Disposition.TOO_OLD, IMPORTED)  # or the bot would find that Discord does not have them


async def with_messages(bench: Bench, count: int) -> Figures:
    """All of them in the channel that is asked."""
    channel = bench.discord.channel(bench.discord.server("Server"), "room")
    seat, chatter = (channel, bench.discord.user("Person")), Chatter(seed=1)
    await bench.start()
    await bench.ask(*seat, "hello")
    await bench.stop()
    async with open_storage(bench.data_dir, None) as storage:
        [group] = await storage.directory.groups()
        store = storage.group(group.id)
        await append(
            store,
            (
                replace(each, conversation_id=f"discord:{channel.id}", verdict=FROM_A_FILE)
                for each in chatter.messages(count)
            ),
        )
        await store.index.catch_up()
    await bench.start()
    await bench.cpu_once_idle(3)
    questions = {"about something new": lambda n: f"who is visitor{n}?", "about the past": lambda _: chatter.question()}
    return {
        f"Message to model request, p50, {kind} (ms)": next(iter((await latency(bench, seat, question)).values()))
        for kind, question in questions.items()
    }


async def with_groups(bench: Bench, count: int) -> Figures:
    """Each is a server with one channel, in which something is said. Every tenth also asks for a turn."""
    discord, person = bench.discord, bench.discord.user("Person")
    channels = [discord.channel(discord.server(f"Server{number}"), "room") for number in range(count)]
    await bench.start()
    await bench.cpu_once_idle(3)
    for first in range(0, count, AT_ONCE):
        for channel in (some := channels[first : first + AT_ONCE]):
            discord.say(channel, person, "good morning")
        await asyncio.gather(*(bench.ask(each, person, "hello") for each in some[::10]))
    await bench.cpu_once_idle(INDEXING_SECONDS)
    return {"Memory (MB)": bench.megabytes()}
