"""What a large lorebook adds to a turn: `python -m benchmarks.lore [ENTRIES]`.

It times the whole context build of the real bot, on one conversation, with the book switched off and on.
"""

import asyncio
import itertools
import json
import random
import statistics
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from bot.config.lore import LORE_TOKENS
from bot.config.setting import Settings
from tests.support.discord_objects import File
from tests.support.world import World

TURNS, REPEATS = 20, 10
MIXES = {  # the shares of the entries whose keys are patterns, and parts of words
    "words": (0, 0),
    "mixed": (0.1, 0.2),
    "patterns": (1, 0),
}
chance = random.Random(1)
SYLLABLES = ["".join(each) for each in itertools.product("bdfghklmnprstvz", "aeiou")]


def word(syllables: int) -> str:
    return "".join(chance.choices(SYLLABLES, k=syllables))


def prose(words: int, names: list[str], mentions: int) -> str:
    text = [word(chance.randint(1, 3)) + "x" for _ in range(words)] + chance.sample(names, mentions)
    return " ".join(chance.sample(text, len(text)))


def book(names: list[str], patterns: float, parts: float) -> bytes:
    """Each entry has three keys and names two others, so recursion goes on until the budget is spent."""
    entries = {}
    for uid, name in enumerate(names):
        first = f"/\\b{name}(s|es)?\\b/i" if chance.random() < patterns else name
        entries[uid] = {
            "uid": uid,
            "key": [first, word(4), f"{word(2)} {word(4)}"],
            "keysecondary": [word(3)] * (uid % 5 == 0),
            "selectiveLogic": 2,
            "matchWholeWords": chance.random() >= parts,
            "constant": uid < 3,
            "order": chance.randrange(200),
            "position": uid % 5,
            "content": "{{char}} knows: " + prose(50, names, 2),
        }
    return json.dumps({"entries": entries}).encode()


async def build(world: World, turn, lore_tokens: int) -> tuple[float, int]:
    """The milliseconds of CPU that it takes, and the tokens of lore."""
    room = replace(turn.room, settings=Settings({"": {LORE_TOKENS.key: lore_tokens}}))
    began = time.process_time()
    context = await world.bot.pipeline.contexts.build(replace(turn, room=room))
    return (time.process_time() - began) * 1000, context.tokens["lore"]


async def measure(mix: str, entries: int, folder: Path) -> None:
    world, turns, names = World(folder), [], [word(4) for _ in range(entries)]

    async def keep(outcome) -> None:
        turns.append(outcome.turn)

    await world.discord.start()
    await world.model.start()
    await world.start(effects=[keep])
    for _ in range(TURNS):
        await world.say(world.ben, "@bot " + prose(40, names, 1))
        world.clock.advance(60_000)
    await world.command(world.ada, "import", file=File("world.json", book(names, *MIXES[mix])), confirm=True)
    first, tokens = await build(world, turns[0], LORE_TOKENS.default)
    added = [
        (await build(world, turn, LORE_TOKENS.default))[0] - (await build(world, turn, 0))[0]
        for turn in turns * REPEATS
    ]
    median, p95 = statistics.median(added), statistics.quantiles(added, n=20)[-1]
    print(f"{mix:9} adds {median:.1f} ms (95th percentile {p95:.1f}); {tokens} tokens of lore; indexing {first:.0f} ms")
    await world.kill()
    await world.discord.runner.cleanup()
    await world.model.runner.cleanup()


async def main(entries: int) -> None:
    for mix in MIXES:
        with tempfile.TemporaryDirectory() as folder:
            await measure(mix, entries, Path(folder))


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]) if sys.argv[1:] else 2000))
