"""Random servers whose roles and overwrites keep changing, through the whole bot, against discord.py's permissions."""

import itertools
import random
import re
from dataclasses import dataclass

import pytest

from tests.audience.support import everybody, guild_of, viewers_and_readers
from tests.support.discord_objects import (
    ADMINISTRATOR,
    EVERYDAY_PERMISSIONS,
    PRIVATE_THREAD,
    PUBLIC_THREAD,
    READ_HISTORY,
    VIEW_CHANNEL,
    File,
)
from tests.support.discord_permissions import EVERYONE, add_role, set_access, set_role
from tests.support.tiers import first_is_quick

STEPS = 90
ROLES = ("red", "green", "blue")
WORD = re.compile(r"zq\d+qz")


@dataclass
class Item:
    kind: str
    channel: object
    readers_then: set | None = None  # of what a command added
    permissions_then: object = None


class Life:
    def __init__(self, world, seed):
        self.world, self.discord, self.server, self.chance = world, world.discord, world.server, random.Random(seed)
        self.people, self.items, self.numbers = [world.ben, world.cleo], {}, itertools.count()
        self.members_role, self.shown_elsewhere, self.withheld = None, 0, 0
        self.server.admins_may = self.server.bot_may = ADMINISTRATOR  # so that Ada may speak everywhere
        for name in ROLES:
            add_role(self.discord, self.server, name)
        self.rooms = [self.discord.channel(self.server, f"room{number}") for number in range(4)]
        threads = [
            self.discord.channel(self.server, "thread", kind, self.chance.choice(self.rooms))
            for kind in (PUBLIC_THREAD, PUBLIC_THREAD, PRIVATE_THREAD)
        ]
        self.channels = [*self.rooms, *threads]

    async def live(self):
        await self.world.start()
        for room in self.rooms:
            await self.change_overwrites(room)
        weights = {self.write: 4, self.add: 4, self.ask: 6, self.look: 3, self.ask_in_private: 1, self.restart: 0.3}
        weights |= {self.change_overwrites: 2, self.change_a_role: 0.7, self.name_members_role: 0.4}
        for step in self.chance.choices(list(weights), list(weights.values()), k=STEPS):
            await step(self.chance.choice(self.channels))  # nothing waits for a change to settle

    def audience_of(self, channel):
        candidates = everybody(self.server, self.people, ROLES)
        return viewers_and_readers(self.server, channel.parent or channel, candidates, guild_of(self.server))

    def verdict(self, item, viewers, here):
        """True if it must show, and False if it must not. None: its own channel withholds its history from some."""
        could_read = item.readers_then is None or viewers <= item.readers_then
        if item.channel is here:
            return could_read or (None if viewers <= item.permissions_then else False)
        return item.channel.type != PRIVATE_THREAD and could_read and viewers <= self.audience_of(item.channel)[1]

    def check(self, text, viewers, here, expected):
        for word in WORD.findall(text):
            assert self.verdict(self.items[word], viewers, here) is not False, f"{self.items[word]}:\n{text}"
            self.shown_elsewhere += self.items[word].channel is not here
        for word in expected:
            verdict = self.verdict(self.items[word], viewers, here)
            assert not verdict or word in text, f"{word} of {self.items[word]} is missing:\n{text}"
            self.withheld += verdict is False

    def coin(self, kind, channel):
        word, item = f"zq{next(self.numbers)}qz", Item(kind, channel)
        if kind != "message":
            item.permissions_then, item.readers_then = self.audience_of(channel)
        self.items[word] = item
        return word

    def sample(self):
        """A word to ask for, the name that it goes by, and all that every prompt should have."""
        asked = self.chance.sample(list(self.items), min(1, len(self.items)))
        name = asked[0].replace("zq", "topic").replace("qz", "x") if asked else "nothing"
        return asked, name, [word for word, item in self.items.items() if item.kind in ("fact", "note")]

    async def write(self, channel):
        word = self.coin("message", channel)
        await self.world.say(self.world.ada, f"{word.replace('zq', 'topic').replace('qz', 'x')} means {word}", channel)

    async def add(self, channel):
        word = self.coin(kind := self.chance.choice(["fact", "note", "document"]), channel)
        text = f"{(name := word.replace('zq', 'topic').replace('qz', 'x'))} means {word}"
        command, options = {
            "fact": ("memory add", {"text": text}),
            "note": ("notes set", {"key": name, "value": word}),
            "document": ("docs add", {"file": File(f"{name}.txt", text.encode())}),
        }[kind]
        await self.world.command(self.world.ada, command, channel, **options)

    async def ask(self, channel):
        asked, name, always = self.sample()
        prompt = await self.world.prompt(channel, f"what does {name} mean?", self.world.ada)
        possible = set(everybody(self.server, self.people, ROLES, self.members_role))
        self.check(prompt, self.audience_of(channel)[0] & possible, channel, asked + always)

    def someone(self):
        person, roles = self.chance.choice(self.people), tuple(each for each in ROLES if self.chance.random() < 0.5)
        for name in ROLES:
            self.server.holders[name] = {person} if name in roles else set()
        return person, (int(person.id), roles)

    async def look(self, channel):
        (person, who), (asked, name, _) = self.someone(), self.sample()
        viewers, readers = self.audience_of(channel)
        if who in viewers:
            found = await self.world.command(person, "memory search", channel, query=name)
            notes = await self.world.command(person, "notes view", channel)
            self.check(found.text + notes.text, {who}, channel if who in readers else None, asked)

    async def ask_in_private(self, _):
        (person, who), (asked, name, always) = self.someone(), self.sample()
        await self.world.command(self.world.ada, "status")
        await self.world.command(person, "group select", dm := self.discord.dm(person), group=self.server.name)
        self.check(await self.world.prompt(dm, f"what does {name} mean?", person), {who}, dm, asked + always)

    async def change_overwrites(self, channel):
        chance, room = self.chance, channel.parent or channel
        if chance.random() < 0.15:
            set_access(
                self.discord, room, deny=chance.sample([*ROLES, *self.people], chance.randrange(2)), bits=READ_HISTORY
            )
            return
        allow = [each for each in (*ROLES, *self.people) if chance.random() < (0.45 if each in ROLES else 0.08)]
        deny = [EVERYONE] * (chance.random() < 0.6) + [
            each for each in (*ROLES, *self.people) if chance.random() < 0.07
        ]
        set_access(self.discord, room, allow, deny)

    async def change_a_role(self, _):
        may = self.chance.choice([EVERYDAY_PERMISSIONS, EVERYDAY_PERMISSIONS & ~VIEW_CHANNEL])
        set_role(self.discord, self.server, self.chance.choice([EVERYONE, *ROLES]), may)

    async def name_members_role(self, channel):
        self.members_role = self.chance.choice([None, "red"])
        await self.world.command(self.world.ada, "group audience", channel, members_role=self.members_role or EVERYONE)

    async def restart(self, channel):
        await self.world.kill()
        await self.change_overwrites(channel)
        await self.world.start(wait=False)


@pytest.mark.parametrize("seed", first_is_quick(range(6)))
async def test_nothing_shows_to_someone_who_cannot_read_its_origin_and_all_else_does(world, seed):
    life = Life(world, seed)
    await life.live()

    assert min(life.shown_elsewhere, life.withheld) > 5, "too little happened to prove anything"
