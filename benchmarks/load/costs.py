"""The fixed costs of a bot: of starting, of a turn, and of a message that is not for it."""

import asyncio
import itertools
import statistics
import time
from collections.abc import Callable, Sequence

from benchmarks.load.bench import Bench
from benchmarks.recall.chatter import Chatter
from tests.support.discord_objects import Channel, User

Figures = dict[str, float]
Seat = tuple[Channel, User]
SERVERS, CHANNELS_EACH = 10, 10
TALK_SECONDS, TURNS_EACH, CHUNKS = 15, 30, 60
UNADDRESSED = 5000
INDEXING_SECONDS = 6  # a quiet spell in which the background indexer has surely run


async def measure(bench: Bench) -> Figures:
    discord = bench.discord
    servers = [discord.server(f"Server{number}") for number in range(SERVERS)] * CHANNELS_EACH
    seats = [(discord.channel(each, f"room{n}"), discord.user(f"Person{n}")) for n, each in enumerate(servers)]
    await bench.start()  # the first start also compiles the source, and creates the database
    await bench.stop()
    figures = {"Start to connected (s)": await bench.start()}
    await bench.cpu_once_idle(3)  # discord.py waits 2 seconds for more servers
    figures["Idle memory (MB)"] = bench.megabytes()
    figures |= await latency(bench, seats[0], lambda number: f"who is visitor{number}?")
    figures["CPU for a turn (ms)"] = await _turn_cpu(bench, seats, "who is guest{}?")
    figures["CPU for a turn that recalls (ms)"] = await _turn_cpu(bench, seats, "where is the blue key to door{}?")
    figures["CPU for an unaddressed message (ms)"] = await _unaddressed_cpu(bench, seats)
    figures["Peak memory (MB)"] = bench.megabytes(at_peak=True)
    here, there = seats[:CHANNELS_EACH], seats[CHANNELS_EACH : 2 * CHANNELS_EACH]
    figures["Repeated prefix in ordinary chat (%)"] = await _repeated(
        bench, here, lambda chat: next(chat.messages(1)).text
    )
    figures["The same, if every question looks back (%)"] = await _repeated(bench, there, Chatter.question)
    return figures


async def latency(bench: Bench, seat: Seat, question: Callable[[int], str], turns: int = 40) -> Figures:
    to_model, to_screen = [], []
    for number in range(turns):
        exchange = await bench.ask(*seat, question(number))
        to_model.append(1000 * (bench.requested_at - exchange.asked_at))
        to_screen.append(1000 * (exchange.shown_at - bench.requested_at))
        await asyncio.sleep(0.25)
    return {
        "Message to model request, p50 (ms)": statistics.median(to_model),
        "First token to visible, p50 (ms)": statistics.median(to_screen),
    }


async def _turn_cpu(bench: Bench, seats: Sequence[Seat], question: str) -> float:
    async def talk(seat: Seat) -> int:
        for turns in range(1, TURNS_EACH + 1):
            await bench.ask(*seat, question.format(f"{seat[0].id}x{turns}"))
            if time.monotonic() > deadline:
                break
        return turns

    bench.words, before = CHUNKS, await bench.cpu_once_idle()
    deadline = time.monotonic() + TALK_SECONDS
    turns = sum(await asyncio.gather(*map(talk, seats)))
    return 1000 * (await bench.cpu_once_idle(INDEXING_SECONDS) - before) / turns


async def _unaddressed_cpu(bench: Bench, seats: Sequence[Seat]) -> float:
    """By bystanders, since a question from someone who was just answered is a follow-up."""
    seats = [(channel, bench.discord.user(f"Bystander{number}")) for number, (channel, _) in enumerate(seats)]
    before = await bench.cpu_once_idle()
    for number, message in enumerate(Chatter(seed=1).messages(UNADDRESSED)):
        bench.discord.say(*seats[number % len(seats)], message.text)
        if number % 10 == 0:
            await asyncio.sleep(0.01)
    return 1000 * (await bench.cpu_once_idle(INDEXING_SECONDS) - before) / UNADDRESSED


async def _repeated(
    bench: Bench, seats: Sequence[Seat], text: Callable[[Chatter], str], turns: int = 60, between: int = 3
) -> float:
    """In one channel, where other people say a few things between any two turns."""
    chatter, channel, prompts = Chatter(seed=2), seats[0][0], []
    for number in range(turns):
        for offset, message in enumerate(chatter.messages(between), 1):
            bench.discord.say(channel, seats[(number + offset) % len(seats)][1], message.text)
        await bench.ask(channel, seats[number % len(seats)][1], text(chatter))
        prompts.append(bench.last_request.text)
    repeated = sum(map(_shared_length, prompts, prompts[1:]))
    return 100 * repeated / sum(map(len, prompts[1:]))


def _shared_length(one: str, other: str) -> int:
    return sum(1 for _ in itertools.takewhile(bool, map(str.__eq__, one, other)))
