"""What goes wrong. Each kind comes at its own random times, so they overlap."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from random import Random

from benchmarks.soak.echo import Echo
from benchmarks.soak.processes import Runner
from tests.support.discord import FakeDiscord
from tests.support.postgres import Server

ENDPOINTS = ("send", "send", "edit", "history", "typing")
Fault = Callable[[Random], Awaitable[None]]


@dataclass
class Faults:
    seed: int
    discord: FakeDiscord
    echo: Echo
    runners: Sequence[Runner]
    postgres: Server | None
    counts: Counter[str] = field(default_factory=Counter)
    _randoms: dict[str, Random] = field(default_factory=dict)  # by kind

    async def strike(self, seconds: float, *, kills: bool, outages: Sequence[float]) -> None:
        """`outages` are PostgreSQL's, in seconds."""
        storage = self._crash_database(seconds, outages) if self.postgres else self._every(60, seconds, self.full_disk)
        await asyncio.gather(
            self._every(25, seconds if kills else 0, self.kill),
            self._every(40, seconds, self.gateway_drop),
            self._every(6, seconds, self.server_errors),
            self._every(10, seconds, self.rate_limit),
            self._every(10, seconds, self.model_hang),
            storage,
        )
        self.discord.api.mend()
        self.echo.hangs_left = 0

    async def kill(self, random: Random) -> None:
        random.choice(self.runners).kill()

    async def gateway_drop(self, random: Random) -> None:
        if session := self.discord.sessions.get(random.randrange(len(self.runners))):
            await session.socket.close(code=4000)

    async def server_errors(self, random: Random) -> None:
        endpoint, status = random.choice(ENDPOINTS), random.choice((500, 502, 503))
        self.discord.api.fail(endpoint, status, times=random.randint(1, 8), takes_effect=random.random() < 0.5)

    async def rate_limit(self, random: Random) -> None:
        body = {"retry_after": random.uniform(0.1, 2), "global": random.random() < 0.3}
        self.discord.api.fail(random.choice(ENDPOINTS), 429, times=random.randint(1, 5), **body)

    async def model_hang(self, random: Random) -> None:
        self.echo.hangs_left += random.randint(1, 3)

    async def full_disk(self, random: Random) -> None:
        with random.choice(self.runners).disk_full():
            await asyncio.sleep(random.uniform(1, 10))

    async def _crash_database(self, seconds: float, outages: Sequence[float]) -> None:
        for outage in outages:
            await asyncio.sleep((seconds - sum(outages)) / (len(outages) + 1))
            self.counts["database_crash"] += 1
            await asyncio.to_thread(self.postgres.stop)
            try:
                await asyncio.sleep(outage)
            finally:
                await asyncio.to_thread(self.postgres.start)

    async def _every(self, mean_seconds: float, seconds: float, fault: Fault) -> None:
        random = self._randoms.setdefault(fault.__name__, Random(f"{self.seed} {fault.__name__}"))
        now = asyncio.get_running_loop().time
        end = now() + seconds
        while now() + (pause := random.uniform(0, 2 * mean_seconds)) < end:
            await asyncio.sleep(pause)
            self.counts[fault.__name__] += 1
            await fault(random)
        await asyncio.sleep(end - now())
