"""The people on a fake Discord. Each message is one tag that names its group, so it can be traced wherever it goes."""

import asyncio
import itertools
import re
from dataclasses import dataclass
from random import Random

from tests.support.discord import FakeDiscord
from tests.support.discord_objects import Channel, Message, User

SERVERS, CHANNELS_EACH, DIRECT_CHATS = 36, 5, 20
QUESTIONS = 0.3  # of what is said in a server
TAG = re.compile(r"\bg(\d+)m\d+\b")


@dataclass(frozen=True)
class Said:
    message: Message
    tag: str
    is_question: bool


class Crowd:
    """The same people are in every group."""

    def __init__(self, discord: FakeDiscord, random: Random) -> None:
        self._discord, self._random, self._numbers = discord, random, itertools.count()
        self._people = [discord.user(f"Person{number}") for number in range(DIRECT_CHATS)]
        self.groups: dict[Channel, int] = {}
        self.said: list[Said] = []

    async def gather(self) -> None:
        for group in range(SERVERS):
            await asyncio.sleep(self._random.uniform(0.001, 0.003))  # a server's shard follows from when it was made
            server = self._discord.server(f"Server{group}")
            self.groups |= {self._discord.channel(server, f"room{each}"): group for each in range(CHANNELS_EACH)}
        self.groups |= {self._discord.dm(person): group for group, person in enumerate(self._people, SERVERS)}

    def ask_everywhere(self) -> list[Said]:
        return [self._say(channel, self._speaker(channel), is_question=True) for channel in self.groups]

    async def chatter(self, messages_a_second: float) -> None:
        channels = list(self.groups)
        while True:
            await asyncio.sleep(self._random.expovariate(messages_a_second))
            channel = self._random.choice(channels)
            self._say(channel, self._speaker(channel), self._random.random() < QUESTIONS or not channel.server)

    def _speaker(self, channel: Channel) -> User:
        return channel.recipient or self._random.choice(self._people)

    def _say(self, channel: Channel, speaker: User, is_question: bool) -> Said:
        tag = f"g{self.groups[channel]}m{next(self._numbers)}"
        message = self._discord.say(channel, speaker, f"@bot what about {tag}?" if is_question else f"I like {tag}")
        self.said.append(Said(message, tag, is_question))
        return self.said[-1]
